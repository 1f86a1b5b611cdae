#include <algorithm>
#include <numeric>

#include "importer/graph/padding.h"
#include "importer/graph/symbolic_sizes.h"
#include "importer/ops/choice.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

Value slice_axis(const Value& x, std::int64_t axis, Int128 start, Int128 end, std::int64_t step) {
  if (step == 0) throw invalid("one of its steps is zero");
  const Int128 size = x.dim(axis);
  if (size == 0) return x;
  const Int128 last = step > 0 ? size : size - 1;
  // Exporters write "to the end" as a bound that no tensor reaches.
  const bool keeps_all = (start == 0 || start <= -INT32_MAX) && end >= INT32_MAX && step == 1;
  if (x.builder().open_sizes().symbols_in(x.dim(axis)) > 1 && !keeps_all)
    throw unsupported("it keeps only some of the rows, by their positions")
        .with_hint("fix their number with --dim");
  start = std::clamp<Int128>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<Int128>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  const Int128 count = std::max<Int128>((end - start + step - (step > 0 ? 1 : -1)) / step, 0);
  return slice(x, axis, static_cast<std::int64_t>(start), static_cast<std::int64_t>(count), step);
}

/// A slice of which a bound, or the size of the axis, is known only at run time.
Item slice_at_run_time(const Value& x, std::int64_t axis, const Value& size, const Value& start,
                       const Value& end, std::int64_t step) {
  if (step == 0) throw invalid("one of its steps is zero");
  if (x.dim(axis) == 0) return x;
  const auto stride = static_cast<double>(step);
  const auto position = [&](const Value& bound, double first) {
    const auto far = static_cast<double>(x.dim(axis) + 1);
    return join(bound.is_constant() ? clamp(bound, -far, far) : bound, size, DType::int64,
                [&](const Scalar& a, const Scalar& all) {
                  return minimum(maximum(select(a < 0, a + all, a), first),
                                 step > 0 ? all : all - 1);
                });
  };
  const Value from = position(start, 0);
  const Value count = map(position(end, step > 0 ? 0 : -1) - from, [&](const Scalar& a) {
    return maximum(call(Builtin::ceil, a / stride), 0);
  });
  if (const std::optional<Scalar> known = from.splat())
    return padded(slice_axis(x, axis, known->to_integer(), step > 0 ? INT64_MAX : INT64_MIN, step),
                  axis, count);
  const auto room =
      static_cast<std::int64_t>(std::ceil(static_cast<double>(x.dim(axis)) / std::abs(stride)));
  const auto last = static_cast<double>(x.dim(axis) - 1);
  const Value sources =
      join(x.builder().iota(room), from, DType::int64, [&](const Scalar& i, const Scalar& first) {
        const Scalar source = first + (i * stride);
        return select(source >= 0 && source <= last, source, 0);
      });
  return padded(take(x, axis, sources), axis, count);
}

/// One of the `bounds` in the input `index`. An end that is the axis's own open `size` cuts
/// nothing.
Value bound_of(const Node& n, std::size_t index, const Value& bounds, std::int64_t position,
               std::int64_t size) {
  const std::optional<Value>& symbols = n.item(index).symbols;
  if (!symbols) return row(bounds, 0, position);
  const Value bound = row(flatten(*symbols), 0, position);
  const bool is_whole =
      bound.integers()[0] == size && n.builder().open_sizes().symbols_in(size) > 1;
  return is_whole ? bound.like(INT32_MAX) : sizes_item(bound).tensor();
}

Item slice_node(Node& n) {
  const auto bounds = [&](std::string_view name, std::size_t index) {
    return n.has_input(index) ? flatten(unpadded(n.item(index)))
                              : n.builder().vector(n.ints(name), DType::int64);
  };
  Item x(n.input(0), n.item(0).length);
  const Value starts = bounds("starts", 1);
  const Value ends = bounds("ends", 2);
  const Axes axes = normalize_axes(
      n.ints_or_input("axes", 3).value_or(axes_between(0, starts.size())), n.input(0).rank());
  const Ints steps = n.ints_or_input("steps", 4).value_or(Ints(axes.size(), 1));
  if (ends.size() != starts.size() || std::ssize(axes) != starts.size() ||
      steps.size() != axes.size()) {
    throw invalid("its starts, ends, axes and steps differ in length");
  }
  for (std::int64_t i = 0; i < starts.size(); ++i) {
    const Value start = bound_of(n, 1, starts, i, 0);
    const Value end = bound_of(n, 2, ends, i, x.tensor().dim(axes[i]));
    if (start.is_constant() && end.is_constant() && (!x.length || x.length->axis != axes[i])) {
      x.content = slice_axis(x.tensor(), axes[i], start.integers()[0], end.integers()[0], steps[i]);
      continue;
    }
    x = slice_at_run_time(x.tensor(), axes[i], true_size(x, axes[i]), start, end, steps[i]);
    n.depend_on(x.overflow);
  }
  return x;
}

Values split_node(Node& n) {
  const Value& x = n.input(0);
  const std::int64_t axis = n.integer("axis", 0);
  const auto parts = static_cast<std::int64_t>(n.output_count());
  Ints sizes = n.ints_or_input("split", 1).value_or(Ints());
  if (sizes.empty() && n.integer("num_outputs", parts) == parts) {
    // From opset 18 on, the last part may be smaller.
    const std::int64_t each = (x.dim(axis) + (n.opset() >= 18 ? parts - 1 : 0)) / parts;
    for (std::int64_t i = 0; i < parts; ++i) {
      sizes.push_back(std::clamp<std::int64_t>(x.dim(axis) - (i * each), 0, each));
    }
  }
  if (std::ssize(sizes) != parts ||
      std::accumulate(sizes.begin(), sizes.end(), Int128{0}) != x.dim(axis)) {
    throw invalid("cannot split a size of {} into {} parts of sizes {}", x.dim(axis), parts,
                  to_string(sizes));
  }
  return split(x, axis, sizes);
}

Item concat_node(Node& n) {
  const std::int64_t axis = n.opset() < 4 ? n.integer("axis", 1) : n.integer("axis");
  std::vector<const Item*> pieces;
  for (std::size_t i = 0; i < n.input_count(); ++i) pieces.push_back(&n.item(i));
  const auto first_padded =
      std::ranges::find_if(pieces, [](const Item* piece) { return piece->length.has_value(); });
  if (first_padded == pieces.end()) return concat(n.inputs(), axis);
  const std::int64_t rank = n.input(0).rank();
  if ((*first_padded)->length->axis != normalize_axis(axis, rank))
    return {concat(n.inputs(), axis), common_length(pieces, rank)};
  Item result = n.item(0);
  for (std::size_t i = 1; i < n.input_count(); ++i) {
    result = append(result, n.item(i), normalize_axis(axis, n.input(0).rank()));
  }
  return result;
}

enum class PadMode : std::uint8_t { constant, reflect, edge, wrap };

Value pad_by_copying(const Value& x, std::int64_t axis, std::int64_t before, std::int64_t after,
                     PadMode mode) {
  const std::int64_t size = x.dim(axis);
  if (before + after == 0) return x;
  if (size == 0) throw invalid("it cannot pad an empty axis with its own cells");
  x.builder().budget().spend_cells(before + size + after, 2);
  Ints positions = axes_between(-before, size + after);
  const std::int64_t period =
      mode == PadMode::wrap ? size : std::max<std::int64_t>(2 * (size - 1), 1);
  for (std::int64_t& position : positions) {
    const std::int64_t phase = ((position % period) + period) % period;
    position = mode == PadMode::edge ? std::clamp<std::int64_t>(position, 0, size - 1)
               : phase < size        ? phase
                                     : period - phase;
  }
  return select_positions(x, axis, positions);
}

Value pad_node(Node& n) {
  Value x = n.input(0);
  const auto mode = choice<PadMode>(n, "mode", Case::lower);
  const Ints pads = n.ints_or_input(n.opset() == 1 ? "paddings" : "pads", 1).value_or(Ints());
  const Axes axes =
      normalize_axes(n.ints_or_input("axes", 3).value_or(axes_between(0, x.rank())), x.rank());
  if (pads.size() != 2 * axes.size()) {
    throw invalid("it has {} pads for {} axes", pads.size(), axes.size());
  }
  const Value fill = n.has_input(2)               ? n.input(2)
                     : x.dtype() == DType::string ? Value(n.builder(), Array({}, Strings{""}))
                                                  : x.like(n.real("value", 0));
  // No sum of three such sizes overflows, and no tensor is this long.
  constexpr std::int64_t limit = std::int64_t{1} << 60;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t before = std::clamp(pads[i], -limit, limit);
    const std::int64_t after = std::clamp(pads[axes.size() + i], -limit, limit);
    if (mode == PadMode::constant) {
      x = pad(x, axes[i], before, after, fill);
    } else {
      x = pad(x, axes[i], std::min<std::int64_t>(before, 0), std::min<std::int64_t>(after, 0),
              fill);
      x = pad_by_copying(x, axes[i], std::max<std::int64_t>(before, 0),
                         std::max<std::int64_t>(after, 0), mode);
    }
  }
  return x;
}

Value trilu(Node& n) {
  const Value& x = n.input(0);
  const Value offsets = positions_along(x, -1) - positions_along(x, -2);
  const Value k = n.has_input(1) ? reshape(n.input(1), {}) : offsets.like(0);
  const Builtin side = n.flag("upper") ? Builtin::greater_equal : Builtin::less_equal;
  return where(compare(side, offsets, k), x, x.like(0));
}

}  // namespace

void add_slicing(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("Slice", 1, slice_node, Padding::handled);
  ops.add("Split", 1, split_node);
  ops.add("Concat", 1, concat_node, Padding::handled);
  ops.add("Pad", 1, pad_node);
  ops.add("Trilu", 14, trilu);
  ops.expand("CenterCropPad", 18);
}

}  // namespace onnx2expr::importer

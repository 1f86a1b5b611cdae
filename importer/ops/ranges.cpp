#include <cmath>

#include "importer/graph/padding.h"
#include "importer/ops/common.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

/// How many steps lie below the limit, as a double. NaN for a step of zero.
Value step_count(const Value& start, const Value& limit, const Value& delta) {
  if (delta.is_constant()) {
    for (const Scalar& step : delta.cells()) {
      if (step.number() == 0) throw invalid("its delta is zero");
    }
  }
  const DType wide = is_float(start.dtype()) ? start.dtype() : DType::int64;
  const Value span = exact(cast(limit, wide) - cast(start, wide));
  return join(span, exact(delta), DType::float64, [](const Scalar& distance, const Scalar& step) {
    return select(equal(step, 0), not_a_number, maximum(call(Builtin::ceil, distance / step), 0));
  });
}

/// `start + steps * delta`, rounded only once.
Value advance(const Value& start, const Value& steps, const Value& delta) {
  const DType wide = is_float(start.dtype()) ? DType::float64 : DType::int64;
  const Value end = cast(start, wide) + (cast(delta, wide) * cast(steps, wide));
  return is_float(start.dtype()) ? cast(end, start.dtype())
                                 : map(end, start.dtype(), std::identity());
}

/// For each of the first `size` positions, how many of the ascending `bounds` it has reached.
Value bounds_reached(const Value& bounds, std::int64_t size) {
  const Value grid = broadcast_to(bounds, {size, bounds.size()});
  const Value reached = join(positions_along(grid, 0), grid, DType::int64, std::greater_equal());
  // Positions in the padding must still be in range.
  const Value count = squeeze(reduce(reached, Aggregator::sum, {1}), {1});
  return minimum(count, count.like(Scalar::integer(bounds.size() - 1)));
}

Item range(Node& n) {
  const Value start = reshape(n.input(0), {});
  const Value delta = reshape(n.input(2), {});
  return of_length(
      n, step_count(start, reshape(n.input(1), {}), delta), {},
      [&](std::int64_t size) { return advance(start, n.builder().iota(size), delta); });
}

/// RaggedRange's three inputs, as vectors of one length.
Values ragged_operands(const Node& n) {
  Values operands = {n.input(0), n.input(1), n.input(2)};
  const DType dtype = operands[0].dtype();
  std::optional<std::int64_t> rows;
  for (const Value& operand : operands) {
    if (operand.dtype() != dtype || info(dtype).bits < 32 || dtype == DType::string) {
      throw invalid("starts, limits and deltas must all be float, double, int32 or int64");
    }
    if (operand.rank() > 1) throw invalid("starts, limits and deltas must be scalars or vectors");
    if (operand.rank() == 0) continue;
    if (rows && rows != operand.size()) {
      throw invalid("starts, limits and deltas must be of one length, not {} and {}", *rows,
                    operand.size());
    }
    rows = operand.size();
  }
  for (Value& operand : operands) operand = broadcast_to(operand, {rows.value_or(1)});
  return operands;
}

Items ragged_range(Node& n) {
  const std::optional<DType> split_type =
      n.has_text("Tsplits")
          ? dtype_named(n.text("Tsplits"))
          : dtype_numbered(n.integer("Tsplits", static_cast<std::int64_t>(DType::int64)));
  if (split_type != DType::int32 && split_type != DType::int64) {
    throw invalid("its attribute 'Tsplits' must be int32 or int64");
  }
  const Values operands = ragged_operands(n);
  const Value& starts = operands[0];
  const Value& deltas = operands[2];
  const Value ends = scan(step_count(starts, operands[1], deltas), Aggregator::sum, 0);
  const Value splits = pad(ends, 0, 1, 0, ends.like(0));
  const Value offsets = map(splits, *split_type, std::identity());
  const auto flat_values = [&](std::int64_t size) {
    const Value rows = bounds_reached(ends, size);
    const Value steps = n.builder().iota(size) - take(offsets, 0, rows);
    return advance(take(starts, 0, rows), steps, take(deltas, 0, rows));
  };
  if (!n.has_output(1)) return {offsets};
  return {offsets, of_length(n, row(splits, 0, starts.size()), {}, flat_values)};
}

/// `make` applied to the positions at which the vector `mask` is true.
template <typename Make>
Item where_true(Node& n, const Value& mask, Make make) {
  if (mask.is_constant()) {
    const Ints flags = mask.integers();
    Ints positions = axes_between(0, mask.size());
    std::erase_if(positions, [&](std::int64_t position) { return flags[position] == 0; });
    return make(n.builder().vector(positions, DType::int64));
  }
  const Value seen = scan(cast(mask, DType::int64), Aggregator::sum, 0);
  const Value count = row(seen, 0, mask.size() - 1);
  // The position of the true cell number i is the number of cells that have seen at most i.
  return of_length(n, count, mask.size(),
                   [&](std::int64_t size) { return make(bounds_reached(seen, size)); });
}

Item non_zero(Node& n) {
  const Value& x = n.input(0);
  return where_true(n, flatten(cast(x, DType::boolean)), [&](const Value& offsets) {
    if (x.rank() == 1) return unsqueeze(offsets, {0});
    Ints strides;
    for (const Axis& axis : Layout::row_major(x.shape()).axes) strides.push_back(axis.stride);
    const auto column = [&](const Ints& list) {
      return along(n.builder().vector(list, DType::int64), 0, 2);
    };
    return join(offsets / column(strides), column(x.shape()), DType::int64, std::modulus());
  });
}

Item compress(Node& n) {
  const Value x = n.has("axis") ? n.input(0) : flatten(n.input(0));
  const std::int64_t axis = normalize_axis(n.integer("axis", 0), x.rank());
  const std::optional<Length>& length = n.item(0).length;
  if (length && (length->axis != axis || x.rank() != n.input(0).rank()))
    throw cannot_take_padding();
  const Value mask =
      fill_padding(flatten(fill_padding(n.input(1), n.item(1).length, 0)),
                   length ? std::optional(Length{0, length->count}) : std::nullopt, 0);
  Item result = where_true(
      n, slice(mask, 0, 0, std::min(mask.size(), x.dim(axis))),
      [&](const Value& positions) { return move_axis(take(x, axis, positions), axis, -1); });
  result.content = move_axis(result.tensor(), -1, axis);
  if (result.length) result.length->axis = axis;
  return result;
}

}  // namespace

Item of_length(const Node& n, const Value& count, std::optional<std::int64_t> most,
               const std::function<Value(std::int64_t)>& make) {
  const std::optional<Scalar> known = count.splat();
  if (!known) {
    const Value tensor = make(n.max_length(most ? most : modest_bound(count)));
    return padded(tensor, tensor.rank() - 1, count);
  }
  if (!(known->number() < 0x1p62)) throw invalid("its result has no finite length");
  return make(static_cast<std::int64_t>(known->number()));
}

void add_ranges(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("Range", 11, range);
  ops.add("NonZero", 9, non_zero);
  ops.add("Compress", 9, compress, Padding::handled);
  for (const char* domain : {"ai.onnx.converters.tensorflow", "ai.onnx.contrib"}) {
    registry.domain(domain).add("RaggedRange", 1, ragged_range);
  }
}

}  // namespace onnx2expr::importer

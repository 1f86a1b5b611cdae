#include "importer/builder/builder.h"

#include <cmath>

#include "expr/base/error.h"
#include "expr/cost/steps.h"
#include "expr/syntax/forms.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

Builtin step_of(Aggregator aggregator) {
  switch (aggregator) {
    case Aggregator::prod: return Builtin::multiply;
    case Aggregator::max: return Builtin::max;
    case Aggregator::min: return Builtin::min;
    default: return Builtin::add;
  }
}

Value fold_reduction(const Value& x, Aggregator aggregator, const Axes& axes) {
  x.builder().budget().spend_cells(x.size());
  const Axes kept = other_axes(axes, x.rank());
  const Value grouped = transpose(x, concatenated(kept, axes));
  const std::int64_t count = cell_count(project(x.shape(), axes));
  Array result = x.builder().allocate(x.dtype(), remove_axes(x.shape(), axes, true));
  std::int64_t seen = 0;
  Scalar total = 0;
  for_each_cell<1>({&grouped.layout()}, [&](const auto& at) {
    if (seen % count == 0) total = identity(aggregator, x.dtype());
    total = call(step_of(aggregator), total, x.array()->at(at[0]));
    if (++seen % count != 0) return;
    result.set((seen / count) - 1,
               aggregator == Aggregator::avg ? total / static_cast<double>(count) : total);
  });
  return {x.builder(), std::move(result)};
}

/// With a cell of its own for each that is repeated.
Value over_all_cells(const Value& x) {
  Axes long_axes = axes_between(0, x.rank());
  std::erase_if(long_axes, [&](std::int64_t axis) { return x.dim(axis) == 1; });
  const expr::Names names = name_varying_axes({&x, 1}, long_axes);
  return {x.builder(), x.dtype(), place_fully(x, names), x.shape(), names};
}

Value emit_reduction(const Value& x, Aggregator aggregator, const Axes& axes) {
  expr::Names names = name_varying_axes({&x, 1});
  const expr::Id operand = place(x, names);
  expr::Names reduced;
  for (const std::int64_t axis : axes) {
    if (x.varies(axis)) reduced.push_back(std::exchange(names[axis], ""));
  }
  const Value result(x.builder(), x.dtype(),
                     expr::reduce_over(x.graph(), operand, aggregator, reduced),
                     remove_axes(x.shape(), axes, true), names);
  const bool rounds = aggregator != Aggregator::max && aggregator != Aggregator::min;
  return rounds && !reduced.empty() ? loosely_rounded(wrapped(result)) : result;
}

}  // namespace

Scalar identity(Aggregator aggregator, DType dtype) {
  switch (aggregator) {
    case Aggregator::prod: return 1;
    case Aggregator::max: return is_float(dtype) ? -infinity : lowest(dtype);
    case Aggregator::min:
      if (is_float(dtype)) return infinity;
      return info(dtype).bits == 64 ? Scalar::integer(Int128(highest(dtype)) - 1) : highest(dtype);
    default: return 0;
  }
}

Value reduce(const Value& x, Aggregator aggregator, const Axes& axes) {
  const Shape shape = remove_axes(x.shape(), axes, true);
  if (x.size() == 0) return x.builder().filled(shape, identity(aggregator, x.dtype()), x.dtype());
  const auto is_counted = [&](auto axis) {
    return !x.varies(axis) && x.builder().open_sizes().is_open(x.dim(axis));
  };
  if (std::ranges::any_of(axes, is_counted))
    return emit_reduction(over_all_cells(x), aggregator, normalize_axes(axes, x.rank()));
  // Along an axis that is broadcast, the one cell is counted again and again.
  const Value distinct = x.with_layout(x.layout().without_repeats());
  const std::int64_t repeats =
      cell_count(project(x.shape(), axes)) / cell_count(project(distinct.shape(), axes));
  Value result = (x.is_constant() ? fold_reduction : emit_reduction)(
      distinct, aggregator, normalize_axes(axes, x.rank()));
  const auto times = static_cast<double>(repeats);
  if (repeats > 1 && aggregator == Aggregator::sum) {
    result = wrapped(map(result, [&](const Scalar& a) { return a * times; }));
  } else if (repeats > 1 && aggregator == Aggregator::prod) {
    result = wrapped(map(result, [&](const Scalar& a) { return pow(a, times); }));
  }
  return broadcast_to(result, shape);
}

Value arg_extreme(const Value& x, Aggregator aggregator, std::int64_t axis, bool last) {
  const std::int64_t size = x.dim(axis);
  if (size == 0 && cell_count(remove_axes(x.shape(), {axis}, false)) > 0) {
    throw invalid("axis {} is empty, so no index can be chosen", axis);
  }
  const Value is_best = join(x, reduce(x, aggregator, {axis}), DType::boolean, equal);
  // The position that should win gets the greatest weight. If NaN leaves no cell equal to the
  // extreme, the greatest weight is 0, and the index is 0.
  const DType counter = size < (1 << 24) ? DType::float32 : DType::float64;
  const Value positions = along(x.builder().iota(size, counter), axis, x.rank());
  const auto count = static_cast<double>(size);
  const Value weights = last ? positions : positions.like(count) - positions;
  const Value best =
      reduce(join(is_best, weights, counter, std::multiplies()), Aggregator::max, {axis});
  return map(best, DType::int64, [&](const Scalar& a) { return last ? a : (count - a) % count; });
}

Value softmax(const Value& x, const Axes& axes) {
  const Value powers = map(x - reduce(x, Aggregator::max, axes), Builtin::exp);
  return powers / reduce(powers, Aggregator::sum, axes);
}

Value log_softmax(const Value& x, const Axes& axes) {
  const Value shifted = x - reduce(x, Aggregator::max, axes);
  return shifted - map(reduce(map(shifted, Builtin::exp), Aggregator::sum, axes), Builtin::log);
}

Value scan(const Value& x, Aggregator aggregator, std::int64_t axis) {
  const std::int64_t size = x.dim(axis);
  const bool is_product = aggregator == Aggregator::prod;
  // The steps multiply stretches that a loop never would, such as [1e30, 1e30] after a 0. Doubles
  // keep those from overflowing.
  Value running = is_product && is_float(x.dtype()) ? cast(x, DType::float64) : x;
  for (std::int64_t distance = 1; distance < size; distance *= 2) {
    const Value earlier = pad(slice(running, axis, 0, size - distance), axis, distance, 0,
                              running.like(identity(aggregator, x.dtype())));
    running = is_product ? running * earlier : running + earlier;
  }
  return map(running, x.dtype(), [](const Scalar& a) { return a; });
}

}  // namespace onnx2expr::importer

#include "importer/graph/padding.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

/// Reduces over a node's axes, and leaves out the padding of an input that has some.
class Reducer {
 public:
  Reducer(const Item& input, const Axes& axes)
      : shape_(input.tensor().shape()), axes_(normalize_axes(axes, std::ssize(shape_))) {
    const bool is_reduced = input.length && std::ranges::count(axes_, input.length->axis) > 0;
    (is_reduced ? reduced_length_ : kept_length_) = input.length;
  }

  Value operator()(const Value& x, Aggregator aggregator) const {
    if (!reduced_length_) return reduce(x, aggregator, axes_);
    Value result = reduce(masked(x, aggregator), aggregator, axes_);
    if (is_float(x.dtype())) return result;
    return clamp(result, lowest(x.dtype()), highest(x.dtype()));
  }

  Value masked(const Value& x, Aggregator aggregator) const {
    return fill_padding(x, reduced_length_, identity(aggregator, DType::float64));
  }

  /// Over no cells it is 0, as in ONNX Runtime.
  Value mean(const Value& x) const {
    if (is_float(x.dtype()) && !reduced_length_) return reduce(x, Aggregator::avg, axes_);
    const DType wide = is_float(x.dtype()) ? x.dtype() : DType::int64;
    Shape sizes = shape_;
    if (reduced_length_) sizes[reduced_length_->axis] = 1;
    Value count =
        x.builder().scalar(Scalar::integer(cell_count(project(sizes, axes_))), DType::int64);
    if (reduced_length_) count = count * reduced_length_->count;
    const Value average = (*this)(cast(x, wide), Aggregator::sum) / maximum(count, count.like(1));
    return map(average, x.dtype(), std::identity());
  }

  Item finish(const Value& reduced, bool keep_axes) const {
    if (keep_axes) return {reduced, kept_length_};
    std::optional<Length> length = kept_length_;
    if (length) {
      length->axis -= std::ranges::count_if(axes_, [&](auto axis) { return axis < length->axis; });
    }
    return {squeeze(reduced, axes_), length};
  }

 private:
  Shape shape_;
  Axes axes_;
  std::optional<Length> reduced_length_;
  std::optional<Length> kept_length_;
};

using Formula = Value (*)(const Value& x, const Reducer& over);

Item reduce_node(Node& n, Formula formula) {
  const Value& x = n.input(0);
  Axes axes = n.ints_or_input("axes", 1).value_or(Axes());
  if (axes.empty() && !n.flag("noop_with_empty_axes")) axes = axes_between(0, x.rank());
  const Reducer over(n.item(0), axes);
  return over.finish(formula(x, over), n.flag("keepdims"));
}

/// Integers go through double, and the result is truncated.
template <Formula formula>
Value in_reals(const Value& x, const Reducer& over) {
  if (is_float(x.dtype())) return formula(x, over);
  return cast(formula(cast(x, DType::float64), over), x.dtype());
}

Value sum(const Value& x, const Reducer& over) { return over(x, Aggregator::sum); }
Value prod(const Value& x, const Reducer& over) { return over(x, Aggregator::prod); }
Value max(const Value& x, const Reducer& over) { return over(x, Aggregator::max); }
Value min(const Value& x, const Reducer& over) { return over(x, Aggregator::min); }
Value mean(const Value& x, const Reducer& over) { return over.mean(x); }
Value l1(const Value& x, const Reducer& over) { return sum(map(x, Builtin::fabs), over); }
Value sum_square(const Value& x, const Reducer& over) { return sum(square(x), over); }
Value l2(const Value& x, const Reducer& over) { return map(sum_square(x, over), Builtin::sqrt); }
Value log_sum(const Value& x, const Reducer& over) { return map(sum(x, over), Builtin::log); }

Value log_sum_exp(const Value& x, const Reducer& over) {
  // Shifting by an infinite maximum would give NaN.
  const Value shift =
      map(max(x, over), [](const Scalar& a) { return select(fabs(a) < infinity, a, 0); });
  return log_sum(map(x - shift, Builtin::exp), over) + shift;
}

Item arg_node(Node& n, Aggregator aggregator) {
  const std::int64_t axis = n.integer("axis");
  const Reducer over(n.item(0), {axis});
  const bool last = n.flag("select_last_index");
  Value index = arg_extreme(over.masked(n.input(0), aggregator), aggregator, axis, last);
  const std::optional<Length>& length = n.item(0).length;
  // The padding ties with a real cell that is infinite.
  if (last && length && length->axis == normalize_axis(axis, index.rank())) {
    index = minimum(index, length->count - 1);
  }
  return over.finish(index, n.flag("keepdims"));
}

Value cumulative(Node& n, Aggregator aggregator) {
  const std::int64_t axis = normalize_axis(n.integer_input(1), n.input(0).rank());
  const auto oriented = [&](const Value& x) { return n.flag("reverse") ? flip(x, axis) : x; };
  const Value x = oriented(n.input(0));
  if (!n.flag("exclusive") || x.size() == 0) return oriented(scan(x, aggregator, axis));
  const Value running = scan(slice(x, axis, 0, x.dim(axis) - 1), aggregator, axis);
  return oriented(pad(running, axis, 1, 0, x.like(identity(aggregator, x.dtype()))));
}

}  // namespace

void add_reductions(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  for (const auto& [name, formula] : std::initializer_list<std::pair<const char*, Formula>>{
           {"ReduceSum", sum},
           {"ReduceProd", prod},
           {"ReduceMax", max},
           {"ReduceMin", min},
           {"ReduceMean", mean},
           {"ReduceL1", l1},
           {"ReduceSumSquare", sum_square},
           {"ReduceL2", in_reals<l2>},
           {"ReduceLogSum", in_reals<log_sum>},
           {"ReduceLogSumExp", in_reals<log_sum_exp>}}) {
    ops.add(name, 1, [formula](Node& n) { return reduce_node(n, formula); }, Padding::handled);
  }
  ops.add("ArgMax", 1, [](Node& n) { return arg_node(n, Aggregator::max); }, Padding::handled);
  ops.add("ArgMin", 1, [](Node& n) { return arg_node(n, Aggregator::min); }, Padding::handled);
  ops.add("CumSum", 11, [](Node& n) { return cumulative(n, Aggregator::sum); });
  ops.add("CumProd", 26, [](Node& n) { return cumulative(n, Aggregator::prod); });
}

}  // namespace onnx2expr::importer

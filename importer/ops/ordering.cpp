#include "importer/ops/common.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

/// Each cell's place when the last axis is sorted. Ties keep their order, and NaN is the largest.
///
/// It compares all pairs, because Vespa's `cell_order` does not break ties by position.
Value sorted_places(const Value& x, bool descending) {
  const Value own = unsqueeze(exact(x), {-1});
  const Value other = unsqueeze(exact(x), {-2});
  // 2 if the other cell sorts first, 1 on a tie, and otherwise 0.
  const Value lead =
      join(other, own, DType::float32, [&](const Scalar& first, const Scalar& second) {
        const Scalar& a = descending ? first : second;
        const Scalar& b = descending ? second : first;
        const Scalar by_size = (a > b) + (a >= b);
        return is_float(x.dtype()) ? select(is_nan(a), 2 - is_nan(b), by_size) : by_size;
      });
  const Value is_earlier = compare(Builtin::less, positions_along(lead, -1, DType::float32),
                                   positions_along(lead, -2, DType::float32));
  const Value is_before = join(lead, is_earlier, DType::float32,
                               [](const Scalar& a, const Scalar& b) { return (a + b) >= 2; });
  return squeeze(reduce(is_before, Aggregator::sum, {-1}), {-1});
}

Values top_k(Node& n) {
  const std::int64_t axis = n.integer("axis");
  const Value x = move_axis(n.input(0), axis, -1);
  const std::int64_t k = n.opset() < 10 ? n.integer("k") : n.integer_input(1);
  if (k < 0 || k > x.dim(-1)) throw invalid("it cannot take the top {} of {} cells", k, x.dim(-1));
  const Value places = unsqueeze(sorted_places(x, n.flag("largest", true)), {-2});
  const Value wanted = along(n.builder().iota(k, DType::float32), -2, places.rank());
  const Value is_wanted = join(places, wanted, DType::float32, equal);
  const Value positions = contract(is_wanted, positions_along(places, -1, DType::float32), {-1});
  const Value indices = map(squeeze(positions, {-1}), DType::int64, std::identity());
  return {move_axis(take_elements(x, -1, indices), -1, axis), move_axis(indices, -1, axis)};
}

/// For each two rows, -1, 0 or 1 as the second sorts before the first, with it or after it.
Value order_of_rows(const Value& rows) {
  const bool may_be_nan = is_float(rows.dtype());
  const auto sign = [&](const Scalar& a, const Scalar& b) {
    const Scalar of_numbers = (b > a) - (b < a);
    // As in numpy, NaN comes last and counts once.
    return may_be_nan ? of_numbers + (is_nan(b) - is_nan(a)) : of_numbers;
  };
  const Value signs = join(unsqueeze(exact(rows), {1}), exact(rows), DType::float32, sign);
  if (rows.dim(1) == 1) return squeeze(signs, {2});
  const Value first_difference = arg_extreme(map(signs, Builtin::fabs), Aggregator::max, 2);
  return squeeze(take_elements(signs, 2, first_difference), {2});
}

Items unique(Node& n) {
  const Value x = n.has("axis") ? n.input(0) : flatten(n.input(0));
  const std::int64_t axis = normalize_axis(n.integer("axis", 0), x.rank());
  if (x.dtype() == DType::string && n.flag("sorted"))
    throw unsupported("ranking expressions cannot sort text");
  const Value order = order_of_rows(to_matrix(move_axis(x, axis, 0), 1));
  const auto count = [](const Value& flags) {
    return squeeze(reduce(cast(flags, DType::int64), Aggregator::sum, {1}), {1});
  };
  const Value positions = n.builder().iota(x.dim(axis));
  const Value first_alike =
      arg_extreme(cast(compare(Builtin::equal, order, 0), DType::float32), Aggregator::max, 1);
  const Value is_first = compare(Builtin::equal, flatten(first_alike), positions);
  const Value precedes = n.flag("sorted") ? compare(Builtin::less, order, 0)
                                          : compare(Builtin::less, positions, first_alike);
  const Value places = count(precedes * is_first);
  const auto for_each_place = [&](const std::function<Value(const Value&)>& from_members) {
    return of_length(n, count(unsqueeze(is_first, {0})), x.dim(axis), [&](std::int64_t room) {
      return from_members(compare(Builtin::equal, along(n.builder().iota(room), 0, 2), places));
    });
  };
  const Item indices = for_each_place([&](const Value& members) {
    return count(cast(members * is_first, DType::int64) * positions);
  });
  Item values = indices;
  values.content = take(x, axis, indices.tensor());
  if (values.length) values.length->axis = axis;
  return {values, indices, places, for_each_place(count)};
}

Value hardmax(const Value& x, std::int64_t axis) {
  const Value best = arg_extreme(x, Aggregator::max, axis);
  return join(best, positions_along(x, axis), x.dtype(), equal);
}

}  // namespace

void add_ordering(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("TopK", 1, top_k);
  ops.add("Unique", 11, unique);
  ops.add("Hardmax", 1, [](Node& n) {
    const Value& x = n.input(0);
    return reshape(hardmax(to_matrix(x, normalize_axis(n.integer("axis"), x.rank())), 1),
                   x.shape());
  });
  ops.add("Hardmax", 13, [](Node& n) { return hardmax(n.input(0), n.integer("axis")); });
}

}  // namespace onnx2expr::importer

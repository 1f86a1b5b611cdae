#include <algorithm>

#include "importer/graph/padding.h"
#include "importer/ops/choice.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

enum class ScatterReduction : std::uint8_t { none, add, mul, max, min };
enum class CacheMode : std::uint8_t { linear, circular };

Value combine_two(Aggregator aggregator, const Value& x, const Value& y) {
  if (aggregator == Aggregator::max) return maximum(x, y);
  if (aggregator == Aggregator::min) return minimum(x, y);
  return aggregator == Aggregator::prod ? x * y : x + y;
}

/// The identity, as a number that Vespa can hold.
Value neutral(Aggregator aggregator, const Value& x) {
  const bool is_unrepresentable = !is_float(x.dtype()) && info(x.dtype()).bits == 64;
  return x.like(aggregator == Aggregator::min && is_unrepresentable
                    ? 0x1p62
                    : identity(aggregator, x.dtype()));
}

/// With known offsets a scatter is a gather, or one for each time that the busiest row is hit.
Value scatter_at_constants(Value target, const Ints& offsets, const Value& updates,
                           std::optional<Aggregator> combine) {
  const std::int64_t rows = target.dim(0);
  target.builder().budget().spend_cells(rows);
  Ints hits(static_cast<std::size_t>(rows));
  std::vector<Ints> rounds;
  for (std::int64_t update = 0; update < std::ssize(offsets); ++update) {
    const std::int64_t offset = offsets[update];
    if (offset < 0 || offset >= rows) throw invalid("index {} is out of range", offset);
    const std::int64_t round = combine ? hits[offset]++ : 0;
    if (round == std::ssize(rounds)) {
      target.builder().budget().spend_cells(rows);
      rounds.push_back(combine ? Ints(hits.size(), updates.dim(0))
                               : axes_between(updates.dim(0), updates.dim(0) + rows));
    }
    rounds[round][offset] = update;
  }
  const Value source =
      combine ? pad(updates, 0, 0, 1, neutral(*combine, updates)) : concat({updates, target}, 0);
  for (const Ints& round : rounds) {
    const Value placed = select_positions(source, 0, round);
    target = combine ? combine_two(*combine, target, placed) : placed;
  }
  return target;
}

std::optional<Aggregator> reduction_of(const Node& n) {
  switch (choice<ScatterReduction>(n, "reduction", Case::lower)) {
    // A sum of bools is still a bool.
    case ScatterReduction::add:
      return n.input(0).dtype() == DType::boolean ? Aggregator::max : Aggregator::sum;
    case ScatterReduction::mul: return Aggregator::prod;
    case ScatterReduction::max: return Aggregator::max;
    case ScatterReduction::min: return Aggregator::min;
    default: return std::nullopt;
  }
}

/// The padding of the indices goes to no row.
Value only_real(const Value& offsets, const std::optional<Length>& length) {
  return flatten(fill_padding(offsets, length, -1));
}

Value scatter_cells(const Value& data, std::int64_t axis, const Value& indices,
                    const Value& updates, std::optional<Aggregator> combine,
                    const std::optional<Length>& length = {}) {
  if (indices.shape() != updates.shape()) throw invalid("its indices and updates differ in shape");
  const Value offsets = reshape(element_offsets(data.shape(), axis, indices), indices.shape());
  return reshape(scatter_rows(to_matrix(data, data.rank()), only_real(offsets, length),
                              to_matrix(updates, updates.rank()), combine),
                 data.shape());
}

/// Along a padded axis of the data, only an index from the front and within the length is valid.
void check_within(Node& n, const Value& indices, const std::optional<Length>& own) {
  const auto is_outside = [](const Scalar& i, const Scalar& size) { return i < 0 || i >= size; };
  n.depend_on(any_of(
      fill_padding(join(indices, n.item(0).length->count, DType::boolean, is_outside), own, 0)));
}

Item scatter_elements(Node& n) {
  const Value& data = n.input(0);
  const std::int64_t axis = normalize_axis(n.integer("axis"), data.rank());
  const std::optional<Length>& length = n.item(0).length;
  if (length && length->axis != axis) throw cannot_take_padding();
  if (length) check_within(n, n.input(1), n.item(1).length);
  return {scatter_cells(data, axis, from_end(n.index_input(1, data.dim(axis)), data.dim(axis)),
                        n.input(2), reduction_of(n),
                        common_length(std::array{&n.item(1), &n.item(2)}, data.rank())),
          length};
}

Item scatter_nd(Node& n) {
  const Value& data = n.input(0);
  const Value& indices = n.input(1);
  const std::optional<Length>& length = n.item(0).length;
  const std::optional<Length>& listed = n.item(1).length;
  const std::optional<Length>& updated = n.item(2).length;
  if ((length && length->axis >= indices.dim(-1)) || listed.has_value() != updated.has_value() ||
      (listed && (listed->axis != updated->axis || listed->axis + 1 == indices.rank())))
    throw cannot_take_padding();
  if (length) check_within(n, row(indices, -1, length->axis), listed);
  const Value offsets = only_real(flat_offsets(n, 0), listed);
  const Value rows = to_matrix(data, indices.dim(-1));
  Value updates = n.input(2);
  // Their room may differ, though their lengths do not.
  if (listed)
    updates = pad(updates, listed->axis, 0, indices.dim(listed->axis) - updates.dim(listed->axis),
                  updates.like(0));
  updates = reshape(updates, {offsets.size(), rows.dim(1)});
  return {reshape(scatter_rows(rows, offsets, updates, reduction_of(n)), data.shape()), length};
}

Value tensor_scatter(Node& n) {
  const Value& cache = n.input(0);
  const Value& update = n.input(1);
  const std::int64_t axis = n.integer("axis");
  Value positions = positions_along(update, axis);
  const bool is_circular = choice<CacheMode>(n, "mode", Case::lower) == CacheMode::circular;
  if (n.has_input(2)) {
    const Value starts =
        is_circular ? n.input(2) : n.input_up_to(2, cache.dim(axis) - update.dim(axis));
    positions = positions + along(starts, 0, update.rank());
  }
  if (is_circular) {
    positions = map(
        positions, [&](const Scalar& a) { return floor_mod(a, Scalar::integer(cache.dim(axis))); });
  }
  return scatter_cells(cache, axis, broadcast_to(positions, update.shape()), update, std::nullopt);
}

}  // namespace

Value scatter_rows(const Value& target, const Value& offsets, const Value& updates,
                   std::optional<Aggregator> combine) {
  if (offsets.is_constant())
    return scatter_at_constants(target, offsets.integers(), updates, combine);
  const std::int64_t count = offsets.size();
  const Value grid = broadcast_to(along(offsets, 0, 2), {count, target.dim(0)});
  const Value rows = positions_along(grid, 1);
  const Value hits = compare(Builtin::equal, grid, rows);
  if (combine) {
    const Value spread =
        where(unsqueeze(hits, {2}), unsqueeze(updates, {1}), neutral(*combine, updates));
    return combine_two(*combine, target, squeeze(reduce(spread, *combine, {0}), {0}));
  }
  // The last update of a row wins.
  const Value last =
      reduce(where(hits, positions_along(grid, 0), rows.like(-1)), Aggregator::max, {0});
  const Value sources =
      join(last, rows, DType::int64, [&](const Scalar& update, const Scalar& own) {
        return select(update < 0, own + static_cast<double>(count), update);
      });
  return take(concat({updates, target}, 0), 0, flatten(sources));
}

void add_scatters(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("Scatter", 9, scatter_elements, Padding::handled);
  ops.add("ScatterElements", 11, scatter_elements, Padding::handled);
  ops.add("ScatterND", 11, scatter_nd, Padding::handled);
  ops.add("TensorScatter", 24, tensor_scatter);
}

}  // namespace onnx2expr::importer

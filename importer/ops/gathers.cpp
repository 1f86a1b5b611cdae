#include "importer/graph/padding.h"
#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

Item gather(Node& n) {
  const Value& data = n.input(0);
  const std::int64_t axis = normalize_axis(n.integer("axis"), data.rank());
  const std::optional<Length>& data_length = n.item(0).length;
  const std::optional<Length>& index_length = n.item(1).length;
  Value indices = n.index_input(1, data.dim(axis));
  std::optional<Length> length = index_length;
  if (length) length->axis += axis;

  if (data_length && data_length->axis == axis) {
    indices = join(
        indices, data_length->count, DType::int64,
        [](const Scalar& a, const Scalar& size) { return select(a < 0, maximum(a + size, 0), a); });
    return {take(fill_padding(data, data_length, 0), axis, indices), length};
  }
  if (data_length) {
    if (length) throw unsupported("two sizes of its result would depend on the data");
    length = data_length;
    if (length->axis > axis) length->axis += indices.rank() - 1;
  }
  return {take(data, axis, from_end(indices, data.dim(axis))), length};
}

Item gather_nd(Node& n) {
  const Value& data = n.input(0);
  const std::optional<Length>& length = n.item(1).length;
  const std::int64_t batch_axes = n.integer("batch_dims", 0);
  const Value& indices = n.input(1);
  if (n.item(0).length || (length && length->axis + 1 == indices.rank()))
    throw cannot_take_padding();
  const Value offsets = flat_offsets(n, batch_axes);
  const std::int64_t addressed = batch_axes + indices.dim(-1);
  const Value rows = split_axis(to_matrix(data, addressed), 1,
                                project(data.shape(), axes_between(addressed, data.rank())));
  return {take(rows, 0, offsets), length};
}

Value one_hot(Node& n) {
  const std::int64_t depth = n.integer_input(1);
  const std::int64_t axis = n.integer("axis");
  // An index that is out of range is no error here: none of its cells is hot.
  const Value indices =
      map(unsqueeze(cast(n.input(0), DType::int64), {axis}),
          [&](const Scalar& a) { return select(a < 0, a + static_cast<double>(depth), a); });
  const Value is_hot =
      compare(Builtin::equal, indices, along(n.builder().iota(depth), axis, indices.rank()));
  const Value values = reshape(n.input(2), {2});
  return where(is_hot, row(values, 0, 1), row(values, 0, 0));
}

Value reverse_sequence(Node& n) {
  const Value& x = n.input(0);
  const std::int64_t time = n.flag("time_axis") ? 1 : 0;
  if (n.integer("batch_axis") != 1 - time) throw invalid("its time and batch axes must be 0 and 1");
  const Value lengths = n.input_up_to(1, x.dim(time));
  const Value sources = join(positions_along(x, time), along(lengths, 1 - time, x.rank()),
                             DType::int64, [](const Scalar& t, const Scalar& length) {
                               return select(t < length, (length - 1) - t, t);
                             });
  const Value rows = to_matrix(x, 2);
  const Value offsets =
      element_offsets({x.dim(0), x.dim(1)}, time, reshape(sources, {x.dim(0), x.dim(1)}));
  return reshape(take(rows, 0, offsets), x.shape());
}

}  // namespace

Value flat_offsets(Node& n, std::int64_t batch_axes) {
  const Shape data = n.input(0).shape();
  const Value indices = fill_padding(n.input(1), n.item(1).length, 0);
  const std::int64_t depth = indices.dim(-1);
  if (batch_axes < 0 || batch_axes >= indices.rank() || batch_axes + depth > std::ssize(data) ||
      project(data, axes_between(0, batch_axes)) !=
          project(indices.shape(), axes_between(0, batch_axes))) {
    throw invalid("indices of shape {} do not fit data of shape {}", to_string(indices.shape()),
                  to_string(data));
  }
  Shape batches = project(data, axes_between(0, batch_axes));
  batches.resize(static_cast<std::size_t>(indices.rank() - 1), 1);
  Value offsets = reshape(indices.builder().iota(cell_count(batches)), batches);
  for (std::int64_t i = 0; i < depth; ++i) {
    const std::int64_t size = data[batch_axes + i];
    offsets = (offsets * static_cast<double>(size)) +
              from_end(n.checked_indices(row(indices, -1, i), size, 1), size);
  }
  return broadcast_to(offsets, remove_axes(indices.shape(), {-1}, false));
}

void add_gathers(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("Gather", 1, gather, Padding::handled);
  ops.add("GatherND", 11, gather_nd, Padding::handled);
  ops.add("GatherElements", 11, [](Node& n) {
    const std::int64_t axis = n.integer("axis");
    return take_elements(n.input(0), axis,
                         from_end(n.index_input(1, n.input(0).dim(axis)), n.input(0).dim(axis)));
  });
  ops.add("OneHot", 9, one_hot);
  ops.add("ReverseSequence", 10, reverse_sequence);
  ops.expand("RotaryEmbedding", 23);
  ops.expand("NegativeLogLikelihoodLoss", 12);
  ops.expand("SoftmaxCrossEntropyLoss", 12);
}

}  // namespace onnx2expr::importer

#include <algorithm>

#include "importer/graph/padding.h"
#include "importer/graph/symbolic_sizes.h"
#include "importer/ops/choice.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

enum class DepthOrder : std::uint8_t { dcr, crd };

/// The sizes of the input's axes from `start` up to `end`, with a true length for a padded size.
Item sizes_between(const Node& n, std::int64_t start, std::int64_t end) {
  Item sizes = sizes_item(
      n.builder().vector(project(n.input(0).shape(), axes_between(start, end)), DType::int64));
  const std::optional<Length>& length = n.item(0).length;
  if (!length || length->axis < start || length->axis >= end) return sizes;
  const std::int64_t axis = length->axis - start;
  return concat({slice(sizes.tensor(), 0, 0, axis), flatten(length->count),
                 slice(sizes.tensor(), 0, axis + 1, end - length->axis - 1)},
                0);
}

Item shape_node(Node& n) {
  const std::int64_t rank = n.input(0).rank();
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = bound(n.integer("start", 0));
  return sizes_between(n, start, std::max(start, bound(n.integer("end", rank))));
}

Item size_node(Node& n) {
  const Value& x = n.input(0);
  if (!n.item(0).length)
    return sizes_item(n.builder().scalar(Scalar::integer(x.size()), DType::int64));
  return squeeze(reduce(sizes_between(n, 0, x.rank()).tensor(), Aggregator::prod, {0}), {0});
}

Value reshaped(const Node& n, Shape shape) {
  const Value& x = n.input(0);
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !n.flag("allowzero")) shape[axis] = x.dim(axis);
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t known = cell_count(shape);
    *open = -1;
    if (known == 0 || x.size() % known != 0) {
      throw invalid("cannot reshape {} to {}", to_string(x.shape()), to_string(shape));
    }
    *open = x.size() / known;
  }
  return reshape(x, shape);
}

/// A padded axis must stay an axis, whose size the node leaves open.
Item reshape_node(Node& n) {
  const Shape wanted = n.has_input(1) ? n.shape_input(1) : n.ints("shape");
  const Value result = reshaped(n, wanted);
  const std::optional<Length>& length = n.item(0).length;
  if (!length) return result;
  const auto leading = [](const Value& x, std::int64_t axis) {
    return std::pair(cell_count(project(x.shape(), axes_between(0, axis))), x.dim(axis));
  };
  for (std::int64_t axis = 0; axis < result.rank(); ++axis) {
    const bool is_open = wanted[axis] == -1 || (wanted[axis] == 0 && axis == length->axis);
    if (is_open && leading(result, axis) == leading(n.input(0), length->axis))
      return {result, Length{axis, length->count}};
  }
  throw cannot_take_padding();
}

/// `result`, in which the axis `sources[i]` of the node's input became axis i.
Item rearranged(const Node& n, const Value& result, const Axes& sources) {
  std::optional<Length> length = n.item(0).length;
  if (length) length->axis = std::ranges::find(sources, length->axis) - sources.begin();
  if (length && length->axis == result.rank()) throw cannot_take_padding();
  return {result, length};
}

Item squeeze_node(Node& n) {
  const Value& x = n.input(0);
  Axes axes = n.ints_or_input("axes", 1).value_or(Axes());
  if (axes.empty()) {
    if (n.item(0).length) throw cannot_take_padding();
    axes = axes_between(0, x.rank());
    std::erase_if(axes, [&](std::int64_t axis) { return x.dim(axis) != 1; });
  }
  const std::optional<Length>& length = n.item(0).length;
  if (length && std::ranges::count(normalize_axes(axes, x.rank()), length->axis) > 0) {
    n.depend_on(compare(Builtin::not_equal, length->count, 1));
    return squeeze(slice(x, length->axis, 0, 1), axes);
  }
  return rearranged(n, squeeze(x, axes), other_axes(axes, x.rank()));
}

Item unsqueeze_node(Node& n) {
  const Axes axes = n.ints_or_input("axes", 1).value_or(Axes());
  const Value result = unsqueeze(n.input(0), axes);
  Axes sources(static_cast<std::size_t>(result.rank()), -1);
  std::int64_t next = 0;
  for (const std::int64_t axis : other_axes(axes, result.rank())) sources[axis] = next++;
  return rearranged(n, result, sources);
}

Item transpose_node(Node& n) {
  const Value& x = n.input(0);
  Axes order = n.has("perm") ? n.ints("perm") : axes_between(0, x.rank());
  if (!n.has("perm")) std::ranges::reverse(order);
  return rearranged(n, transpose(x, order), normalize_axes(order, x.rank()));
}

Value tile(Value x, const Ints& repeats) {
  if (std::ssize(repeats) != x.rank()) {
    throw invalid("it has {} repeats for rank {}", repeats.size(), x.rank());
  }
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    Shape copies = insert_axes(x.shape(), {axis});
    copies[axis] = repeats[axis];
    Shape shape = x.shape();
    shape[axis] = cell_count({shape[axis], repeats[axis]});
    x = reshape(broadcast_to(unsqueeze(x, {axis}), copies), shape);
  }
  return x;
}

/// The sizes of an image, and of the blocks that DepthToSpace and SpaceToDepth move.
struct Blocks {
  explicit Blocks(const Node& n) : size(n.integer("blocksize")), shape(n.input(0).shape()) {
    if (shape.size() != 4 || size < 1 || size > (1 << 16)) {
      throw invalid("it needs an input of rank 4 and a positive block size");
    }
  }
  std::int64_t size;
  Shape shape;
};

Value depth_to_space(Node& n) {
  const auto [b, s] = Blocks(n);
  const std::int64_t depth = s[1] / (b * b);
  const Value moved = choice<DepthOrder>(n, "mode", Case::upper) == DepthOrder::dcr
                          ? transpose(split_axis(n.input(0), 1, {b, b, depth}), {0, 3, 4, 1, 5, 2})
                          : transpose(split_axis(n.input(0), 1, {depth, b, b}), {0, 1, 4, 2, 5, 3});
  return reshape(moved, {s[0], depth, s[2] * b, s[3] * b});
}

Value space_to_depth(Node& n) {
  const auto [b, s] = Blocks(n);
  const Value blocks = reshape(n.input(0), {s[0], s[1], s[2] / b, b, s[3] / b, b});
  return reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}), {s[0], s[1] * b * b, s[2] / b, s[3] / b});
}

}  // namespace

void add_shapes(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("Shape", 1, shape_node, Padding::handled);
  ops.add("Size", 1, size_node, Padding::handled);
  ops.add("Reshape", 1, reshape_node, Padding::handled);
  ops.add("Flatten", 1, [](Node& n) { return to_matrix(n.input(0), n.integer("axis")); });
  // PyTorch puts these three between NonZero and the Gather of x[mask].
  ops.add("Squeeze", 1, squeeze_node, Padding::handled);
  ops.add("Unsqueeze", 1, unsqueeze_node, Padding::handled);
  ops.add("Transpose", 1, transpose_node, Padding::handled);
  ops.add("Expand", 8, [](Node& n) {
    return broadcast_to(n.input(0), broadcast(n.input(0).shape(), n.shape_input(1)));
  });
  ops.add("Tile", 1, [](Node& n) {
    Ints repeats(static_cast<std::size_t>(n.input(0).rank()), 1);
    repeats[normalize_axis(n.integer_input(2), n.input(0).rank())] = n.integer_input(1);
    return tile(n.input(0), repeats);
  });
  ops.add("Tile", 6, [](Node& n) { return tile(n.input(0), n.shape_input(1)); });
  ops.add("DepthToSpace", 1, depth_to_space);
  ops.add("SpaceToDepth", 1, space_to_depth);
}

}  // namespace onnx2expr::importer

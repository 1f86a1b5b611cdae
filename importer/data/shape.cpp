#include "importer/data/shape.h"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "expr/base/error.h"

namespace onnx2expr::importer {
namespace {

std::optional<std::int64_t> stretch(std::int64_t left, std::int64_t right) {
  if (left == 1 || left == right) return right;
  if (right == 1) return left;
  return std::nullopt;
}

std::optional<Extent> stretch(const Extent& left, const Extent& right) {
  if (left.size && right.size) return stretch(*left.size, *right.size);
  if (left.size == 1 || left == right) return right;
  if (right.size == 1) return left;
  // An open size that meets a known one must be that size or 1. Of two open ones, either may be 1.
  return left.size ? left : right.size ? right : Extent();
}

}  // namespace

std::int64_t normalize_axis(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank)
    throw invalid("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Axes normalize_axes(Axes axes, std::int64_t rank) {
  std::vector<bool> seen(static_cast<std::size_t>(rank));
  for (std::int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    if (seen[axis]) throw invalid("axis {} is named twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Axes axes_between(std::int64_t first, std::int64_t last) {
  Axes axes(static_cast<std::size_t>(std::max<std::int64_t>(last - first, 0)));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Axes other_axes(const Axes& axes, std::int64_t rank) {
  Axes rest = axes_between(0, rank);
  for (const std::int64_t axis : normalize_axes(axes, rank)) rest[axis] = -1;
  std::erase(rest, -1);
  return rest;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Ints concatenated(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <typename Size>
std::vector<Size> project(const std::vector<Size>& shape, const Axes& axes) {
  std::vector<Size> result;
  for (const std::int64_t axis : axes) {
    result.push_back(shape[normalize_axis(axis, std::ssize(shape))]);
  }
  return result;
}

template <typename Size>
std::vector<Size> remove_axes(const std::vector<Size>& shape, const Axes& axes, bool keep_as_one) {
  const Axes removed = normalize_axes(axes, std::ssize(shape));
  const std::vector<Size> rest = project(shape, other_axes(removed, std::ssize(shape)));
  return keep_as_one ? insert_axes(rest, removed) : rest;
}

template <typename Size>
std::vector<Size> insert_axes(const std::vector<Size>& shape, const Axes& axes) {
  std::vector<Size> result(shape.size() + axes.size(), Size(1));
  auto next = shape.begin();
  for (const std::int64_t axis : other_axes(axes, std::ssize(result))) result[axis] = *next++;
  return result;
}

template <typename Size>
std::vector<Size> broadcast(const std::vector<Size>& left, const std::vector<Size>& right) {
  std::vector<Size> result = left.size() < right.size() ? right : left;
  for (std::size_t i = 1; i <= std::min(left.size(), right.size()); ++i) {
    const std::optional<Size> size = stretch(left[left.size() - i], right[right.size() - i]);
    if (!size) {
      throw invalid("the shapes {} and {} do not broadcast", to_string(left), to_string(right));
    }
    result[result.size() - i] = *size;
  }
  return result;
}

template Shape project(const Shape&, const Axes&);
template Shape remove_axes(const Shape&, const Axes&, bool);
template Shape insert_axes(const Shape&, const Axes&);
template Shape broadcast(const Shape&, const Shape&);
template Extents project(const Extents&, const Axes&);
template Extents remove_axes(const Extents&, const Axes&, bool);
template Extents insert_axes(const Extents&, const Axes&);
template Extents broadcast(const Extents&, const Extents&);

PartialShape project(const PartialShape& shape, const Axes& axes) {
  return shape ? project(*shape, axes) : Extents(axes.size());
}

PartialShape remove_axes(const PartialShape& shape, const Axes& axes, bool keep_as_one) {
  return shape ? remove_axes(*shape, axes, keep_as_one) : PartialShape();
}

PartialShape insert_axes(const PartialShape& shape, const Axes& axes) {
  return shape ? insert_axes(*shape, axes) : PartialShape();
}

PartialShape broadcast(const PartialShape& left, const PartialShape& right) {
  return left && right ? broadcast(*left, *right) : PartialShape();
}

std::int64_t cell_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) throw invalid("the shape {} has a negative size", to_string(shape));
    // Zeros are left out, so that no part of a shape that passed this check can overflow.
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) {
      throw invalid("the shape {} has more cells than can be counted", to_string(shape));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

void check_size(const Shape& shape, const Limits& limits) {
  if (shape.size() > max_rank) {
    throw invalid("a tensor of rank {} is past the limit of {}", shape.size(), max_rank);
  }
  const bool too_long =
      std::ranges::any_of(shape, [&](std::int64_t size) { return size > limits.tensor_cells; });
  if (cell_count(shape) > limits.tensor_cells || too_long) {
    throw past_limit("tensor-cells", "a tensor of shape {} is past the limit of {} cells",
                     to_string(shape), limits.tensor_cells);
  }
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

std::string to_string(const Extents& shape) {
  std::vector<std::string> sizes;
  for (const Extent& extent : shape) {
    sizes.push_back(extent.size             ? std::to_string(*extent.size)
                    : extent.symbol.empty() ? "?"
                                            : extent.symbol);
  }
  return fmt::format("[{}]", fmt::join(sizes, ","));
}

std::string to_string(const PartialShape& shape) { return shape ? to_string(*shape) : "[...]"; }

}  // namespace onnx2expr::importer

#include "importer/builder/layout.h"

#include <algorithm>
#include <utility>

namespace onnx2expr::importer {
namespace {

Axis merged(const Axis& outer, const Axis& inner, Budget& budget) {
  if (outer.size == 1) return inner;
  if (inner.size == 1) return outer;
  if (!outer.table && !inner.table && outer.stride == inner.stride * inner.size) {
    return {outer.size * inner.size, inner.stride};
  }
  budget.spend_cells(outer.size * inner.size);
  Ints offsets;
  offsets.reserve(static_cast<std::size_t>(outer.size * inner.size));
  const Layout both{0, {outer, inner}};
  for_each_cell<1>({&both}, [&](const auto& at) { offsets.push_back(at[0]); });
  return Axis::at_offsets(std::move(offsets));
}

/// Takes the outermost `size` off `rest`.
std::optional<Axis> split_off(Axis& rest, std::int64_t size) {
  if (size == rest.size) return std::exchange(rest, Axis());
  const std::int64_t inner_size = rest.size / size;
  if (!rest.table) {
    rest.size = inner_size;
    return Axis{size, rest.stride * inner_size};
  }
  auto parts = factor(*rest.table, inner_size);
  if (!parts) return std::nullopt;
  rest = Axis::at_offsets(std::move(parts->second));
  return Axis::at_offsets(std::move(parts->first));
}

}  // namespace

Axis Axis::at_offsets(Ints offsets) {
  const std::int64_t size = std::ssize(offsets);
  const std::int64_t stride = size > 1 ? offsets[1] : 0;
  for (std::int64_t i = 0; i < size; ++i) {
    if (offsets[i] != i * stride) return {size, 0, std::make_shared<Ints>(std::move(offsets))};
  }
  return {size, stride};
}

Ints Axis::offsets() const {
  Ints result(static_cast<std::size_t>(size));
  for (std::int64_t i = 0; i < size; ++i) result[i] = offset(i);
  return result;
}

Layout Layout::row_major(const Shape& shape) {
  Layout layout{0, std::vector<Axis>(shape.size())};
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    layout.axes[axis] = {shape[axis], stride};
  }
  return layout;
}

Shape Layout::shape() const {
  Shape sizes;
  sizes.reserve(axes.size());
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  return sizes;
}

Layout Layout::selected(std::int64_t axis, const Ints& positions) const {
  const std::int64_t first = positions.empty() ? 0 : axes[axis].offset(positions[0]);
  Ints offsets;
  offsets.reserve(positions.size());
  for (const std::int64_t position : positions) {
    offsets.push_back(axes[axis].offset(position) - first);
  }
  Layout result = *this;
  result.base += first;
  result.axes[axis] = Axis::at_offsets(std::move(offsets));
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& shape, Budget& budget) const {
  if (cell_count(shape) == 0) return row_major(shape);
  Layout result{base};
  auto next = axes.begin();
  Axis rest;
  for (const std::int64_t size : shape) {
    while (rest.size % size != 0) rest = merged(rest, *next++, budget);
    const std::optional<Axis> axis = size == 1 ? Axis() : split_off(rest, size);
    if (!axis) return std::nullopt;
    result.axes.push_back(*axis);
  }
  return result;
}

Layout Layout::without_repeats() const {
  Layout result = *this;
  for (Axis& axis : result.axes) {
    if (axis.size > 0 && !axis.varies()) axis = Axis();
  }
  return result;
}

}  // namespace onnx2expr::importer

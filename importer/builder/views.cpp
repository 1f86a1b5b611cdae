#include "importer/builder/builder.h"

#include "expr/base/error.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

/// `position(i)` for each i below `count`.
template <typename Position>
Ints table_of(const Value& x, std::int64_t count, Position position) {
  x.builder().budget().spend_cells(count, 2);  // The offsets are a second table.
  Ints table(static_cast<std::size_t>(count));
  for (std::int64_t i = 0; i < count; ++i) table[i] = position(i);
  return table;
}

}  // namespace

Value transpose(const Value& x, const Axes& permutation) {
  if (std::ssize(permutation) != x.rank()) {
    throw invalid("the permutation {} does not fit rank {}", to_string(permutation), x.rank());
  }
  Layout layout{x.layout().base};
  for (const std::int64_t axis : normalize_axes(permutation, x.rank())) {
    layout.axes.push_back(x.layout().axes[axis]);
  }
  return x.with_layout(std::move(layout));
}

Value move_axis(const Value& x, std::int64_t from, std::int64_t to) {
  Axes order = other_axes({from}, x.rank());
  order.insert(order.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, order);
}

Value reshape(const Value& x, const Shape& shape) {
  if (cell_count(shape) != x.size()) {
    throw invalid("cannot reshape {} to {}", to_string(x.shape()), to_string(shape));
  }
  if (std::optional<Layout> layout = x.layout().reshaped(shape, x.builder().budget())) {
    return x.with_layout(std::move(*layout));
  }
  return materialize(x).with_layout(Layout::row_major(shape));
}

Value flatten(const Value& x) { return reshape(x, {x.size()}); }

Value to_matrix(const Value& x, std::int64_t axis) {
  if (axis != x.rank()) axis = normalize_axis(axis, x.rank());
  return reshape(x, {cell_count(project(x.shape(), axes_between(0, axis))),
                     cell_count(project(x.shape(), axes_between(axis, x.rank())))});
}

Value split_axis(const Value& x, std::int64_t axis, const Shape& sizes) {
  Shape shape = x.shape();
  const auto position = shape.erase(shape.begin() + normalize_axis(axis, x.rank()));
  shape.insert(position, sizes.begin(), sizes.end());
  return reshape(x, shape);
}

Value squeeze(const Value& x, const Axes& axes) {
  for (const std::int64_t axis : axes) {
    if (x.dim(axis) != 1)
      throw invalid("axis {} of {} is not of size 1", axis, to_string(x.shape()));
  }
  Layout layout{x.layout().base};
  for (const std::int64_t axis : other_axes(axes, x.rank())) {
    layout.axes.push_back(x.layout().axes[axis]);
  }
  return x.with_layout(std::move(layout));
}

Value unsqueeze(const Value& x, const Axes& axes) {
  Layout layout{x.layout().base, std::vector<Axis>(x.layout().axes.size() + axes.size())};
  auto next = x.layout().axes.begin();
  for (const std::int64_t axis : other_axes(axes, std::ssize(layout.axes))) {
    layout.axes[axis] = *next++;
  }
  return x.with_layout(std::move(layout));
}

Value with_rank(const Value& x, std::int64_t rank) {
  return rank == x.rank() ? x : unsqueeze(x, axes_between(0, rank - x.rank()));
}

Value along(const Value& x, std::int64_t axis, std::int64_t rank) {
  return unsqueeze(flatten(x), other_axes({axis}, rank));
}

Value broadcast_to(const Value& x, const Shape& shape) {
  if (std::ranges::equal(x.layout().axes, shape, {}, &Axis::size)) return x;
  if (broadcast(x.shape(), shape) != shape) {
    throw invalid("cannot broadcast {} to {}", to_string(x.shape()), to_string(shape));
  }
  Layout layout = with_rank(x, std::ssize(shape)).layout();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (layout.axes[axis].size != shape[axis]) layout.axes[axis] = {shape[axis], 0};
  }
  return x.with_layout(std::move(layout));
}

Value slice(const Value& x, std::int64_t axis, std::int64_t start, std::int64_t count,
            std::int64_t step) {
  axis = normalize_axis(axis, x.rank());
  if (count <= 1) step = 1;
  const Int128 last = start + (Int128{count - 1} * step);
  if (count < 0 ||
      (count > 0 && (start < 0 || start >= x.dim(axis) || last < 0 || last >= x.dim(axis)))) {
    throw invalid("{} cells from position {} do not fit axis {} of {}", count, start, axis,
                  to_string(x.shape()));
  }
  Layout layout = x.layout();
  if (layout.axes[axis].table) {
    return select_positions(x, axis,
                            table_of(x, count, [&](auto i) { return start + (i * step); }));
  }
  if (count > 0) layout.base += layout.axes[axis].offset(start);
  layout.axes[axis] = {count, layout.axes[axis].stride * step};
  return x.with_layout(std::move(layout));
}

Values split(const Value& x, std::int64_t axis, const Ints& sizes) {
  Values parts;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    parts.push_back(slice(x, axis, start, size));
    start += size;
  }
  return parts;
}

Value row(const Value& x, std::int64_t axis, std::int64_t position) {
  return squeeze(slice(x, axis, position, 1), {axis});
}

Value select_positions(const Value& x, std::int64_t axis, const Ints& positions) {
  const std::int64_t size = x.dim(axis);
  for (const std::int64_t position : positions) {
    if (position < 0 || position >= size) {
      throw invalid("index {} is out of range for a size of {}", position, size);
    }
  }
  return x.with_layout(x.layout().selected(normalize_axis(axis, x.rank()), positions));
}

Value flip(const Value& x, std::int64_t axis) {
  return slice(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
}

Value repeat_each(const Value& x, std::int64_t axis, std::int64_t count) {
  const std::int64_t size = cell_count({x.dim(axis), count});
  return select_positions(x, axis, table_of(x, size, [&](auto i) { return i / count; }));
}

Value diagonal(const Value& x, std::int64_t first, std::int64_t second) {
  if (x.dim(first) != x.dim(second)) {
    throw invalid("axes {} and {} of {} differ in size", first, second, to_string(x.shape()));
  }
  Layout layout = x.layout();
  layout.axes[first] = Axis::at_offsets(table_of(x, x.dim(first), [&](auto i) {
    return layout.axes[first].offset(i) + layout.axes[second].offset(i);
  }));
  layout.axes.erase(layout.axes.begin() + second);
  return x.with_layout(std::move(layout));
}

Value windows(const Value& x, std::int64_t axis, std::int64_t count, std::int64_t step,
              std::int64_t size, std::int64_t dilation) {
  axis = normalize_axis(axis, x.rank());
  Layout layout =
      slice(x, axis, 0, count == 0 ? 0 : ((count - 1) * step) + ((size - 1) * dilation) + 1)
          .layout();
  if (const Axis whole = layout.axes[axis]; !whole.table) {
    layout.axes[axis] = {count, whole.stride * step};
    layout.axes.insert(layout.axes.begin() + axis + 1, {size, whole.stride * dilation});
    return x.with_layout(std::move(layout));
  }
  const Ints positions = table_of(x, cell_count({count, size}), [&](auto i) {
    return (i / size * step) + (i % size * dilation);
  });
  return split_axis(select_positions(x, axis, positions), axis, {count, size});
}

}  // namespace onnx2expr::importer

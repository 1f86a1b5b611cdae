#include "importer/builder/builder.h"

#include <algorithm>

#include "expr/base/error.h"
#include "expr/syntax/forms.h"
#include "importer/builder/numerals.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

// A partial peek copies a row at once, but costs as much as this many cells of a generator.
constexpr std::int64_t min_cells_for_row_peek = 6;
// Each row adds to the text.
constexpr std::int64_t max_row_peeks = 512;
// The container's concat takes time in the square of the other dimensions' size. Past this, the
// pieces are joined as vectors.
constexpr std::int64_t max_concat_work = std::int64_t{1} << 28;
constexpr std::int64_t max_written_positions = 32;

Value fold_concat(const Values& pieces, std::int64_t axis, const Shape& shape) {
  Builder& builder = pieces[0].builder();
  const DType dtype = pieces[0].dtype();
  Array result = builder.allocate(dtype == DType::string ? DType::float64 : dtype, shape);
  Layout target = Layout::row_major(shape);
  for (const Value& piece : pieces) {
    target.axes[axis].size = piece.dim(axis);
    for_each_cell<2>({&piece.layout(), &target},
                     [&](const auto& at) { result.set(at[1], piece.array()->at(at[0])); });
    target.base += piece.dim(axis) * target.axes[axis].stride;
  }
  return Value(builder, std::move(result)).with_dtype(dtype);
}

Value emit_concat(const Values& pieces, std::int64_t axis, const Shape& shape) {
  expr::Graph& graph = pieces[0].graph();
  const DType dtype = pieces[0].dtype();
  const expr::Names names = name_varying_axes(pieces, {axis});
  const bool is_vector = std::ranges::count(names, "") + 1 == std::ssize(names);
  expr::Ids nodes;
  expr::Ids scalars;  // Neighbouring single cells become one literal.
  const auto end_literal = [&] {
    if (scalars.empty()) return;
    const expr::Type type(cell_type(dtype), {{names[axis], std::ssize(scalars)}});
    nodes.push_back(graph.literal(type, std::exchange(scalars, {})));
  };
  for (const Value& piece : pieces) {
    expr::Names own = names;
    if (piece.dim(axis) == 1) own[axis].clear();
    if (is_vector && piece.dim(axis) == 1) {
      scalars.push_back(place(piece, own));
    } else {
      end_literal();
      nodes.push_back(place_fully(piece, own));
    }
  }
  end_literal();
  return {pieces[0].builder(), dtype, expr::concat_all(graph, nodes, names[axis]), shape, names};
}

/// `data` with one cell along `axis` for each cell of the vector `indices`.
Value look_up(const Value& data, std::int64_t axis, const Value& indices) {
  expr::Graph& graph = data.graph();
  expr::Names names = name_varying_axes({&data, 1});
  const std::string dimension = names[axis];
  const expr::Id table = place(data, names);
  const expr::Type& type = graph.type(table);
  Shape shape = data.shape();
  shape[axis] = indices.size();

  const std::int64_t count = indices.distinct_size();
  if (count == 1 ||
      (type.size() / data.dim(axis) >= min_cells_for_row_peek && count <= max_row_peeks)) {
    expr::Ids rows;
    for (std::int64_t i = 0; i < count; ++i) {
      rows.push_back(graph.peek(table, {dimension}, {place(row(indices, 0, i), {})}));
    }
    if (count == 1) names[axis].clear();
    return {data.builder(), data.dtype(), expr::concat_all(graph, rows, dimension), shape, names};
  }

  const expr::Names own = name_varying_axes({&indices, 1});
  const expr::Id index = graph.peek(place(indices, own), own, {graph.variable(dimension)});
  std::vector<expr::Dimension> dimensions = type.dimensions();
  expr::Ids address;
  for (expr::Dimension& each : dimensions) {
    address.push_back(each.name == dimension ? index : graph.variable(each.name));
    if (each.name == dimension) each.size = count;
  }
  const expr::Id cells =
      graph.generate({type.cell(), dimensions}, graph.peek(table, type.names(), address));
  return {data.builder(), data.dtype(), cells, shape, names};
}

}  // namespace

Value concat(const Values& pieces, std::int64_t axis) {
  if (pieces.empty()) throw invalid("there is nothing to concatenate");
  const Value& first = pieces[0];
  axis = normalize_axis(axis, first.rank());
  Shape shape = first.shape();
  shape[axis] = 0;
  Values parts;
  for (const Value& piece : pieces) {
    if (piece.rank() != first.rank() || piece.dtype() != first.dtype() ||
        remove_axes(piece.shape(), {axis}, false) != remove_axes(shape, {axis}, false)) {
      throw invalid("cannot concatenate {}{} and {}{} along axis {}", to_string(first.dtype()),
                    to_string(first.shape()), to_string(piece.dtype()), to_string(piece.shape()),
                    axis);
    }
    shape[axis] += piece.dim(axis);
    if (piece.size() > 0) parts.push_back(piece);
  }
  if (parts.empty()) return first.builder().filled(shape, 0, first.dtype());
  if (parts.size() == 1) return parts[0];
  if (std::ranges::all_of(parts, has_numerals)) {
    for (Value& part : parts) part = number_of_numerals(part);
    return as_numerals(concat(parts, axis));
  }
  for (Value& part : parts) part = hashed(part);
  if (std::ranges::all_of(parts, &Value::is_constant)) return fold_concat(parts, axis, shape);
  const Shape rest = remove_axes(shape, {axis}, false);
  if (cell_count(rest) * cell_count(shape) <= max_concat_work ||
      !first.builder().open_sizes().empty())
    return emit_concat(parts, axis, shape);
  for (Value& part : parts) part = flatten(move_axis(part, axis, 0));
  const Value flat = emit_concat(parts, 0, {cell_count(shape)});
  return move_axis(reshape(flat, concatenated({shape[axis]}, rest)), 0, axis);
}

Value stack(const Values& pieces, std::int64_t axis) {
  Values widened;
  for (const Value& piece : pieces) widened.push_back(unsqueeze(piece, {axis}));
  return concat(widened, axis);
}

Value pad(const Value& x, std::int64_t axis, std::int64_t before, std::int64_t after,
          const Value& fill) {
  const auto margin = [&](std::int64_t size) {
    Shape shape = x.shape();
    shape[normalize_axis(axis, x.rank())] = std::max<std::int64_t>(size, 0);
    return broadcast_to(reshape(fill, {}), shape);
  };
  return slice(concat({margin(before), x, margin(after)}, axis), axis,
               std::max<std::int64_t>(-before, 0), before + x.dim(axis) + after);
}

Value from_end(const Value& indices, std::int64_t size) {
  if (indices.is_constant()) {
    for (const std::int64_t index :
         indices.with_layout(indices.layout().without_repeats()).integers()) {
      if (index < -size || index >= size) {
        throw invalid("index {} is out of range for a size of {}", index, size);
      }
    }
  }
  return map(indices, DType::int64,
             [&](const Scalar& a) { return select(a < 0, a + static_cast<double>(size), a); });
}

Value take(const Value& data, std::int64_t axis, const Value& indices) {
  axis = normalize_axis(axis, data.rank());
  if (indices.is_constant()) {
    return out_of_row(
        split_axis(select_positions(data, axis, indices.integers()), axis, indices.shape()));
  }
  // Repeated indices are looked up once.
  const Value distinct = indices.with_layout(indices.layout().without_repeats());
  const Value found =
      data.varies(axis) && data.size() > 0
          ? look_up(data, axis, flatten(distinct)).with_vocabulary(data.vocabulary())
          : repeat_each(slice(data, axis, 0, 1), axis, distinct.size());
  Shape shape = remove_axes(data.shape(), {axis}, false);
  const Shape sizes = indices.shape();
  shape.insert(shape.begin() + axis, sizes.begin(), sizes.end());
  return broadcast_to(split_axis(found, axis, distinct.shape()), shape);
}

Value element_offsets(const Shape& shape, std::int64_t axis, const Value& indices) {
  axis = normalize_axis(axis, std::ssize(shape));
  const Layout layout = Layout::row_major(shape);
  Builder& builder = indices.builder();
  const auto misfit = [&] {
    return invalid("indices of shape {} do not fit data of shape {}", to_string(indices.shape()),
                   to_string(shape));
  };
  if (indices.rank() != std::ssize(shape)) throw misfit();
  Value others = builder.scalar(0, DType::int64);
  for (const std::int64_t other : other_axes({axis}, indices.rank())) {
    if (indices.dim(other) > shape[other]) throw misfit();
    const Value positions = along(builder.iota(indices.dim(other)), other, indices.rank());
    others = others + (positions * static_cast<double>(layout.axes[other].stride));
  }
  return (indices * static_cast<double>(layout.axes[axis].stride)) + others;
}

Value take_elements(const Value& data, std::int64_t axis, const Value& indices) {
  return take(flatten(data), 0, element_offsets(data.shape(), axis, indices));
}

Value positions_along(const Value& x, std::int64_t axis, DType dtype) {
  const std::int64_t size = x.dim(axis);
  if (x.is_constant() || size <= max_written_positions) {
    return along(x.builder().iota(size, dtype), axis, x.rank());
  }
  const std::string name = name_varying_axes({&x, 1}, {normalize_axis(axis, x.rank())})
                               .at(static_cast<std::size_t>(normalize_axis(axis, x.rank())));
  const expr::Id ramp =
      x.graph().generate({cell_type(dtype), {{name, size}}}, x.graph().variable(name));
  return along(Value(x.builder(), dtype, ramp, {size}, {name}), axis, x.rank());
}

}  // namespace onnx2expr::importer

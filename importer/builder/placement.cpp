#include "importer/builder/placement.h"

#include <algorithm>
#include <cstdlib>

#include "expr/base/error.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::importer {
namespace {

/// d0 to d9, and then e0 and so on, because d10 would sort before d2.
std::string name_numbered(int number) {
  return {static_cast<char>('d' + (number / 10)), static_cast<char>('0' + (number % 10))};
}

int number_named(const std::string& name) {
  return name.size() == 2 && name[0] == 'd' && name[1] >= '0' && name[1] <= '9' ? name[1] - '0'
                                                                                : -1;
}

/// The node's dimension for each axis, if the value is all of the node in some order of axes.
std::optional<expr::Names> own_names(const Value& value) {
  if (value.is_constant() || value.layout().base != 0) return std::nullopt;
  const expr::Type& type = value.graph().type(value.node());
  expr::Names unclaimed = type.names();
  expr::Names names;
  names.reserve(value.layout().axes.size());
  for (const Axis& axis : value.layout().axes) {
    names.emplace_back();
    if (!axis.varies()) continue;
    const auto match = std::ranges::find_if(unclaimed, [&](const std::string& name) {
      return type.stride(name) == axis.stride && type.find(name)->size == axis.size;
    });
    if (match == unclaimed.end()) return std::nullopt;
    names.back() = *match;
    unclaimed.erase(match);
  }
  return unclaimed.empty() ? std::optional(names) : std::nullopt;
}

/// Among run-time operands, the one that would cost the most to copy.
const Value* largest(std::span<const Value> operands) {
  const Value* best = nullptr;
  for (const Value& operand : operands) {
    if (operand.is_constant()) continue;
    if (best == nullptr || operand.distinct_size() > best->distinct_size()) best = &operand;
  }
  return best;
}

bool covers_storage_in_order(const Layout& layout, std::int64_t storage_size) {
  const std::int64_t size = cell_count(layout.shape());
  std::int64_t stride = size;
  return size == storage_size && std::ranges::all_of(layout.axes, [&](const Axis& axis) {
           stride /= axis.size;
           return axis.stride == stride;
         });
}

/// A few rows at a time, so that transposing large weights stays in the cache.
std::vector<float> gather_matrix(const std::vector<float>& source, const Layout& layout) {
  constexpr std::int64_t band = 16;
  const Axis& rows = layout.axes[0];
  const Axis& columns = layout.axes[1];
  std::vector<float> cells(static_cast<std::size_t>(rows.size * columns.size));
  for (std::int64_t first = 0; first < rows.size; first += band) {
    for (std::int64_t column = 0; column < columns.size; ++column) {
      const std::int64_t start = layout.base + columns.offset(column);
      for (std::int64_t row = first; row < std::min(first + band, rows.size); ++row) {
        cells[(row * columns.size) + column] = source[start + rows.offset(row)];
      }
    }
  }
  return cells;
}

expr::Cells cells_of(const Value& value, const Layout& layout) {
  const Array& array = *value.array();
  const auto count = static_cast<std::size_t>(cell_count(layout.shape()));
  const auto* floats = std::get_if<std::vector<float>>(&array.cells);
  if (floats != nullptr && covers_storage_in_order(layout, array.size())) {
    return expr::Cells(std::shared_ptr<const std::vector<float>>(value.array(), floats));
  }
  if (floats != nullptr && layout.axes.size() == 2)
    return expr::Cells(gather_matrix(*floats, layout));
  const auto gather = [&](auto cells, auto read) {
    cells.reserve(count);
    for_each_cell<1>({&layout}, [&](const auto& at) { cells.push_back(read(at[0])); });
    return expr::Cells(std::move(cells));
  };
  if (floats != nullptr) {
    return gather(std::vector<float>(), [&](std::int64_t offset) { return (*floats)[offset]; });
  }
  return gather(std::vector<double>(),
                [&](std::int64_t offset) { return array.at(offset).to_double(); });
}

expr::Id place_constant(const Value& value, const expr::Names& names) {
  if (const std::optional<Scalar> number = value.splat()) return number->id_in(value.graph());
  Axes order = storage_order(value);
  std::ranges::sort(order, {}, [&](std::int64_t axis) { return names[axis]; });
  Layout layout{value.layout().base};
  std::vector<expr::Dimension> dimensions;
  for (const std::int64_t axis : order) {
    layout.axes.push_back(value.layout().axes[axis]);
    dimensions.push_back({names[axis], value.dim(axis)});
  }
  const std::string& name = value.array()->name;
  // A recurrent layer places the same weights in every step, and then the copy is not kept.
  constexpr double cost_of_copying = 1.0 / 16;
  const std::int64_t count = value.distinct_size();
  Budget& budget = value.builder().budget();
  budget.spend_cells(count, count > value.array()->size() ? 1 : cost_of_copying);
  const std::size_t known_nodes = value.graph().size();
  const expr::Id id = expr::weights(
      value.graph(), {cell_type(value.dtype()), std::move(dimensions)}, cells_of(value, layout),
      name.empty() ? value.graph().current_label() + "_constant" : name);
  if (id >= known_nodes) budget.spend_cells(count);
  return id;
}

}  // namespace

Axes storage_order(const Value& value) {
  Axes order;
  for (std::int64_t axis = 0; axis < value.rank(); ++axis) {
    if (value.varies(axis)) order.push_back(axis);
  }
  const std::vector<Axis>& axes = value.layout().axes;
  // A view that picks cells from a table is copied in any order.
  if (std::ranges::none_of(axes, [](const Axis& axis) { return axis.table != nullptr; })) {
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::int64_t axis) { return std::abs(axes[axis].stride); });
  }
  return order;
}

expr::Names name_axes(std::span<const Value> operands, const Axes& order) {
  const Value* leader = largest(operands);
  const std::optional<expr::Names> wanted = leader == nullptr ? std::nullopt : own_names(*leader);
  std::vector<int> numbers;
  for (const std::int64_t axis : order) {
    const int least = numbers.empty() ? 0 : numbers.back() + 1;
    numbers.push_back(std::max(least, wanted ? number_named((*wanted)[axis]) : -1));
  }
  const bool start_over = !numbers.empty() && numbers.back() > 9;
  expr::Names names(static_cast<std::size_t>(operands[0].rank()));
  for (std::size_t i = 0; i < order.size(); ++i) {
    names[order[i]] = name_numbered(start_over ? static_cast<int>(i) : numbers[i]);
  }
  return names;
}

expr::Names name_varying_axes(std::span<const Value> operands, const Axes& also) {
  const Value* leader = largest(operands);
  const Axes own = leader == nullptr ? Axes() : storage_order(*leader);
  Axes order;
  for (const std::int64_t axis : other_axes(own, operands[0].rank())) {
    const auto varies = [&](const Value& operand) { return operand.varies(axis); };
    if (std::ranges::count(also, axis) > 0 || std::ranges::any_of(operands, varies)) {
      order.push_back(axis);
    }
  }
  order = concatenated(std::move(order), own);
  if (std::ranges::is_sorted(own)) std::ranges::sort(order);
  return name_axes(operands, order);
}

expr::Id place(const Value& value, const expr::Names& names) {
  if (value.is_constant()) return place_constant(value, names);
  expr::Graph& graph = value.graph();
  if (value.distinct_size() == 1) return expr::cell_at(graph, value.node(), value.layout().base);
  const std::optional<expr::Names> own = own_names(value);
  if (!own) {
    // The formula is derived from tables of each axis's offsets, for each of the node's dimensions.
    const auto tables = static_cast<double>(2 + graph.type(value.node()).dimensions().size());
    for (const std::int64_t axis : storage_order(value))
      value.builder().budget().spend_cells(value.dim(axis), tables);
    expr::View view{{graph, value.node()}, value.layout().base};
    for (const std::int64_t axis : storage_order(value))
      view.axes[names[axis]] = value.layout().axes[axis].offsets();
    return view.generator().id();
  }
  expr::Names renamed;
  for (const std::int64_t axis : storage_order(value)) renamed.push_back(names[axis]);
  return expr::rename_to(graph, value.node(), renamed);
}

expr::Id place_fully(const Value& value, const expr::Names& names) {
  std::vector<expr::Dimension> missing;
  for (std::int64_t axis = 0; axis < value.rank(); ++axis) {
    if (!names[axis].empty() && !value.varies(axis)) {
      missing.push_back({names[axis], value.dim(axis)});
    }
  }
  return expr::repeat(value.graph(), place(value, names),
                      {cell_type(value.dtype()), std::move(missing)});
}

Value out_of_row(const Value& x) { return is_float(x.dtype()) ? out_of_any_row(x) : x; }

Value out_of_any_row(const Value& x) {
  if (x.is_constant() || x.size() != 1) return x;
  const expr::Node& row = x.graph()[x.node()];
  if (row.op != expr::Op::literal) return x;
  return {x.builder(), x.dtype(), row.children[x.layout().base], x.shape(), expr::Names(x.rank())};
}

Value materialize(const Value& value) {
  if (value.is_constant()) {
    Array copy = value.builder().allocate(value.array()->dtype, value.shape());
    copy.name = value.array()->name;
    std::int64_t next = 0;
    for_each_cell<1>({&value.layout()},
                     [&](const auto& at) { copy.set(next++, value.array()->at(at[0])); });
    return Value(value.builder(), std::move(copy))
        .with_dtype(value.dtype())
        .with_vocabulary(value.vocabulary());
  }
  Axes order = axes_between(0, value.rank());
  std::erase_if(order, [&](std::int64_t axis) { return value.dim(axis) == 1; });
  const expr::Names names = name_axes({&value, 1}, order);
  return Value(value.builder(), value.dtype(), place_fully(value, names), value.shape(), names)
      .with_vocabulary(value.vocabulary());
}

expr::Names interface_names(std::int64_t rank) {
  expr::Names names;
  for (std::int64_t axis = 0; axis < rank; ++axis) names.push_back(fmt::format("d{}", axis));
  return names;
}

expr::Type interface_type(DType dtype, const Shape& shape) {
  std::vector<expr::Dimension> dimensions;
  for (std::string& name : interface_names(std::ssize(shape))) {
    dimensions.push_back({std::move(name), shape[dimensions.size()]});
  }
  return {cell_type(dtype), std::move(dimensions)};
}

}  // namespace onnx2expr::importer

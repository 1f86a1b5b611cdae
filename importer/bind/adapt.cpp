#include "importer/bind/adapt.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "expr/syntax/forms.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

constexpr std::int64_t bits_per_byte = 8;

std::optional<std::string> only_mapped_dimension(const expr::Type& type) {
  const expr::Names mapped = type.mapped_names();
  return mapped.size() == 1 ? std::optional(mapped[0]) : std::nullopt;
}

/// A dense node as a value with one axis for each of its dimensions that is longer than 1.
Value as_value(Builder& builder, expr::Id node, DType dtype) {
  expr::Graph& graph = builder.graph();
  node = expr::cast_cells(graph, node, cell_type(dtype));
  expr::Names units;
  for (const expr::Dimension& dimension : graph.type(node).dimensions()) {
    if (dimension.size == 1) units.push_back(dimension.name);
  }
  node = expr::reduce_over(graph, node, Aggregator::sum, units);
  return {builder, dtype, node, graph.type(node).sizes(), graph.type(node).names()};
}

/// For each label, how many cells it has.
expr::Id cells_by_label(expr::Graph& graph, expr::Id source) {
  const expr::ScopedLabel label(graph, graph.current_label() + "_rows");
  const expr::Names dense = graph.type(source).dense_part().names();
  return dense.empty() ? graph.map(source, graph.number(1))
                       : graph.reduce(source, Aggregator::count, dense);
}

Value first_rows(Builder& builder, expr::Id source, std::int64_t rows) {
  expr::Graph& graph = builder.graph();
  const expr::Id counts = cells_by_label(graph, source);
  const expr::Id count = graph.peek(counts, graph.type(counts).names(), {graph.variable("d0")});
  return as_value(builder, graph.generate({expr::CellType::float32, {{"d0", rows}}}, count),
                  DType::float32);
}

}  // namespace

std::int64_t row_count(const expr::Type& source, std::int64_t cells) {
  return cells / source.size();
}

std::optional<Value> adapt(Builder& builder, expr::Id source, const Wanted& wanted) {
  expr::Graph& graph = builder.graph();
  const expr::Type& type = graph.type(source);
  const expr::Type natural = interface_type(wanted.dtype, wanted.shape);
  if (type.dimensions() == natural.dimensions()) {
    // The names say which axis is which, even where d10 sorts before d2.
    const expr::Id cells = as_value(builder, source, wanted.dtype).node();
    return Value(builder, wanted.dtype, cells, wanted.shape,
                 interface_names(std::ssize(wanted.shape)));
  }
  const std::optional<std::string> mapped = only_mapped_dimension(type);
  const std::int64_t rows = mapped ? row_count(type, cell_count(wanted.shape)) : 1;
  if ((!mapped && !type.is_dense()) ||
      without_ones(concatenated({rows}, type.sizes())) != without_ones(wanted.shape)) {
    return std::nullopt;
  }
  if (!mapped) return reshape(as_value(builder, source, wanted.dtype), wanted.shape);
  const expr::Id cells = expr::cast_cells(graph, source, cell_type(wanted.dtype));
  Values each;
  for (std::int64_t i = 0; i < rows; ++i) {
    each.push_back(as_value(builder,
                            graph.peek(cells, {*mapped}, {graph.number(static_cast<double>(i))}),
                            wanted.dtype));
  }
  return reshape(stack(each, 0), wanted.shape);
}

std::optional<Value> adapt_bits(Builder& builder, expr::Id source, const Wanted& wanted) {
  Shape packed = without_ones(wanted.shape);
  if (builder.graph().type(source).cell() != expr::CellType::int8 || packed.empty() ||
      packed.back() % bits_per_byte != 0) {
    return std::nullopt;
  }
  packed.back() /= bits_per_byte;
  const std::optional<Value> bytes = adapt(builder, source, {DType::int8, packed});
  if (!bytes) return std::nullopt;
  const Value positions = flip(builder.iota(bits_per_byte, DType::int8), 0);
  const Value bits =
      join(unsqueeze(*bytes, {-1}), positions, wanted.dtype,
           [](const Scalar& a, const Scalar& b) { return call(Builtin::bit, a, b); });
  return reshape(bits, wanted.shape);
}

std::optional<Value> adapt_presence(Builder& builder, expr::Id source, const Wanted& wanted) {
  if (!only_mapped_dimension(builder.graph().type(source)) ||
      without_ones(wanted.shape).size() > 1) {
    return std::nullopt;
  }
  const Value counts = first_rows(builder, source, cell_count(wanted.shape));
  return reshape(map(counts, wanted.dtype, [](const Scalar& a) { return a > 0; }), wanted.shape);
}

void note_square(Context& context, const std::string& input, const expr::Feature& feature,
                 const Wanted& wanted) {
  if (feature.type.dimensions() == interface_type(wanted.dtype, wanted.shape).dimensions()) return;
  expr::Names order = feature.type.mapped_names();
  for (const expr::Dimension& dimension : feature.type.dimensions()) {
    if (dimension.size > 1) order.push_back(dimension.name);
  }
  std::vector<std::string> pairs;
  std::set<std::int64_t> sizes;
  for (std::size_t axis = 0; axis < wanted.shape.size() && pairs.size() < order.size(); ++axis) {
    if (wanted.shape[axis] == 1) continue;
    sizes.insert(wanted.shape[axis]);
    pairs.push_back(fmt::format("{} is axis {}", order[pairs.size()], axis));
  }
  if (sizes.size() == pairs.size()) return;
  context.remark({.severity = Severity::note,
                  .message = fmt::format("{} fits the input '{}' in more than one way, and is "
                                         "taken in the order of its dimensions' names: {}",
                                         feature.name, input, fmt::join(pairs, ", ")),
                  .hint = "for another order, bind an expression that renames them"});
}

Value has_rows_beyond(Builder& builder, expr::Id source, std::int64_t rows) {
  expr::Graph& graph = builder.graph();
  const expr::Id all = graph.reduce(cells_by_label(graph, source), Aggregator::sum, {});
  const Value used =
      reshape(reduce(flatten(first_rows(builder, source, rows)), Aggregator::sum, {0}), {});
  return join(Value(builder, DType::float64, all, {}, {}), used, DType::boolean, not_equal);
}

}  // namespace onnx2expr::importer

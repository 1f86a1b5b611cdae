#include "expr/syntax/composites.h"

#include <algorithm>
#include "expr/base/error.h"
#include "expr/ir/term.h"

namespace onnx2expr::expr {
namespace {

using enum Builtin;

Id dot(Graph& graph, Id a, Id b, const Names& over) {
  return graph.reduce(graph.call(multiply, {a, b}), Aggregator::sum, over);
}

Id length(Graph& graph, Id a, const Names& over) {
  return graph.call(Builtin::sqrt, {dot(graph, a, a, over)});
}

Id shares(Graph& graph, Id a, const Names& over) {
  return graph.call(divide, {a, graph.reduce(a, Aggregator::sum, over)});
}

template <Aggregator Extreme>
Id is_extreme(Graph& graph, const Ids& t, const Names& over) {
  return graph.call(equal, {t[0], graph.reduce(t[0], Extreme, over)});
}

constexpr Composite composites[] = {
    {"argmax", 1, false, is_extreme<Aggregator::max>},
    {"argmin", 1, false, is_extreme<Aggregator::min>},
    {"l1_normalize", 1, true,
     [](Graph& g, const Ids& t, const Names& d) { return shares(g, t[0], d); }},
    {"l2_normalize", 1, true,
     [](Graph& g, const Ids& t, const Names& d) {
       return g.call(divide, {t[0], length(g, t[0], d)});
     }},
    {"softmax", 1, true,
     [](Graph& g, const Ids& t, const Names& d) { return shares(g, g.call(Builtin::exp, t), d); }},
    {"expand", 1, true,
     [](Graph& g, const Ids& t, const Names& d) {
       return g.call(multiply, {t[0], g.generate({CellType::int8, {{d[0], 1}}}, g.number(1))});
     }},
    {"matmul", 2, true,
     [](Graph& g, const Ids& t, const Names& d) { return dot(g, t[0], t[1], d); }},
    {"euclidean_distance", 2, true,
     [](Graph& g, const Ids& t, const Names& d) { return length(g, g.call(subtract, t), d); }},
    {"cosine_similarity", 2, true,
     [](Graph& g, const Ids& t, const Names& d) {
       const Id squares = g.call(multiply, {dot(g, t[0], t[0], d), dot(g, t[1], t[1], d)});
       return g.call(divide, {dot(g, t[0], t[1], d), g.call(Builtin::sqrt, {squares})});
     }},
    {"xw_plus_b", 3, true, [](Graph& g, const Ids& t, const Names& d) {
       return g.call(add, {dot(g, t[0], t[1], d), t[2]});
     }}};

}  // namespace

const Composite* find_composite(std::string_view name) {
  const auto* found = std::ranges::find(composites, name, &Composite::name);
  return found == std::end(composites) ? nullptr : found;
}

Id largest_cells(Graph& graph, Id tensor, Id count) {
  const Id is_among = graph.call(less, {graph.cell_order(tensor, Aggregator::max), count});
  const Id block = graph.argument(0, graph.type(is_among).dense_part());
  return graph.call(multiply, {tensor, graph.filter_subspaces(is_among, block)});
}

Id unpacked_bits(Graph& graph, Id bytes, CellType cell, bool is_highest_first) {
  constexpr int bits = 8;
  const Type block = graph.type(bytes).dense_part();
  if (block.cell() != CellType::int8)
    throw bad_expression("unpack_bits needs int8 cells along an indexed dimension");
  std::vector<Dimension> dimensions = block.dimensions();
  dimensions.back().size *= bits;
  Ids address;
  for (const Dimension& dimension : dimensions) address.push_back(graph.variable(dimension.name));
  const Term position(graph, address.back());
  address.back() = (position / bits).id();
  const Term lowest_first = binary(modulo, position, bits);
  const Id byte = graph.peek(graph.argument(0, block), block.names(), address);
  const Id one =
      graph.call(bit, {byte, (is_highest_first ? (bits - 1) - lowest_first : lowest_first).id()});
  return graph.map_subspaces(bytes, graph.generate({cell, dimensions}, one));
}

std::optional<Id> named_generator(Graph& graph, std::string_view declaration, const Type& type) {
  if (declaration.starts_with("random") || type.is_scalar() || !type.is_dense())
    return std::nullopt;
  const Names names = type.names();
  const Id first = graph.variable(names[0]);
  const bool is_range = declaration.starts_with("range");
  Id body = is_range ? first : graph.number(1);
  for (const std::string& name : std::span(names).subspan(1)) {
    const Id next = graph.variable(name);
    body = is_range ? graph.call(add, {body, next})
                    : graph.call(multiply, {graph.call(equal, {first, next}), body});
  }
  return graph.generate(type, body);
}

std::optional<Id> container_function(Graph& graph, std::string_view name) {
  const Id a = graph.argument(0);
  if (name == "abs") return graph.call(Builtin::fabs, {a});
  if (name == "square") return graph.call(multiply, {a, a});
  if (name == "round") return graph.call(Builtin::floor, {graph.call(add, {a, graph.number(0.5)})});
  if (name != "sign") return std::nullopt;
  return graph.branch(graph.call(less, {a, graph.number(0)}), graph.number(-1), graph.number(1));
}

}  // namespace onnx2expr::expr

#include "expr/syntax/composites.h"

#include <algorithm>

namespace onnx2expr::expr {
namespace {

using enum Builtin;

Id dot(Graph& graph, Id a, Id b, const Names& over) {
  return graph.reduce(graph.call(multiply, {a, b}), Aggregator::sum, over);
}

Id length(Graph& graph, Id a, const Names& over) {
  return graph.call(sqrt, {dot(graph, a, a, over)});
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
     [](Graph& g, const Ids& t, const Names& d) { return shares(g, g.call(exp, t), d); }},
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
       return g.call(divide, {dot(g, t[0], t[1], d), g.call(sqrt, {squares})});
     }},
    {"xw_plus_b", 3, true, [](Graph& g, const Ids& t, const Names& d) {
       return g.call(add, {dot(g, t[0], t[1], d), t[2]});
     }}};

}  // namespace

const Composite* find_composite(std::string_view name) {
  const auto* found = std::ranges::find(composites, name, &Composite::name);
  return found == std::end(composites) ? nullptr : found;
}

std::optional<Id> container_function(Graph& graph, std::string_view name) {
  const Id a = graph.argument(0);
  if (name == "abs") return graph.call(fabs, {a});
  if (name == "square") return graph.call(multiply, {a, a});
  if (name == "round") return graph.call(floor, {graph.call(add, {a, graph.number(0.5)})});
  if (name != "sign") return std::nullopt;
  return graph.branch(graph.call(less, {a, graph.number(0)}), graph.number(-1), graph.number(1));
}

}  // namespace onnx2expr::expr

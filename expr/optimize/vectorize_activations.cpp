#include "expr/cost/steps.h"
#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

/// The tensor goes first, because the backend keeps a NaN only in the first cell that it reduces.
Id bounded(Graph& graph, Id tensor, Aggregator aggregator, Id bound) {
  const Id both =
      graph.concat(tensor, graph.generate(graph.type(tensor), bound), scratch_dimension);
  return graph.reduce(both, aggregator, {scratch_dimension});
}

/// The slope in `if(a < 0, a * slope, a)`, if the larger of the two is always the right one.
std::optional<Id> leaky_slope(Graph& graph, Id body) {
  if (graph[body].op != Op::branch || !graph[graph[body].children[1]].is_call(Builtin::multiply))
    return std::nullopt;
  const Id slope = graph[graph[body].children[1]].children[1];
  if (graph[slope].op != Op::number || !(graph[slope].number() > 0 && graph[slope].number() < 1))
    return std::nullopt;
  const Id a = graph.argument(0);
  const Id leaky = graph.branch(graph.call(Builtin::less, {a, graph.number(0)}),
                                graph.call(Builtin::multiply, {a, slope}), a);
  return body == leaky ? std::optional(slope) : std::nullopt;
}

std::optional<Id> vectorized(Graph& graph, const Node& node) {
  if (node.type->is_scalar() || !node.type->is_dense() ||
      node.type->names()[0] <= scratch_dimension)
    return std::nullopt;
  if (node.is_call(Builtin::relu))
    return bounded(graph, node.children[0], Aggregator::max, graph.number(0));
  if (node.op != Op::map) return std::nullopt;
  const Node& body = graph[node.children[1]];
  if ((body.is_call(Builtin::max) || body.is_call(Builtin::min)) &&
      body.children[0] == graph.argument(0) && graph[body.children[1]].op == Op::number) {
    return bounded(graph, node.children[0],
                   body.is_call(Builtin::max) ? Aggregator::max : Aggregator::min,
                   body.children[1]);
  }
  const std::optional<Id> slope = leaky_slope(graph, node.children[1]);
  if (!slope) return std::nullopt;
  const Id factors =
      graph.literal({node.type->cell(), {{scratch_dimension, 2}}}, {*slope, graph.number(1)});
  return graph.reduce(graph.call(Builtin::multiply, {node.children[0], factors}), Aggregator::max,
                      {scratch_dimension});
}

}  // namespace

bool vectorize_activations(Graph& graph, Ids& roots) {
  bool changed = false;
  Rewriter(graph, roots).run([&](Id id) {
    const std::optional<Id> candidate = vectorized(graph, graph[id]);
    const auto is_input = [&](Id node) { return node == graph[id].children[0]; };
    if (!candidate || cost_of(graph, *candidate, is_input) >= cost_of(graph, id, is_input))
      return id;
    changed = true;
    return *candidate;
  });
  return changed;
}

}  // namespace onnx2expr::expr

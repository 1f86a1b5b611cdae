#include "expr/optimize/dense_layer.h"

#include "expr/cost/steps.h"
#include "expr/ir/forms.h"

namespace onnx2expr::expr {

std::optional<Id> constant_under(const Graph& graph, Id id) {
  if (graph[id].op == Op::rename && step_of(graph, id).kernel == Kernel::free_view)
    id = graph[id].children[0];
  return graph[id].op == Op::constant ? std::optional(id) : std::nullopt;
}

std::optional<DenseLayer> DenseLayer::match(const Graph& graph, Id id) {
  const Node& node = graph[id];
  if (!node.is_reduce(Aggregator::sum)) return std::nullopt;
  const Node& product = graph[node.children[0]];
  const Names summed = node.names.empty() ? product.type->names() : node.names;
  if (!product.is_call(Builtin::multiply) || summed.size() != 1) return std::nullopt;
  DenseLayer layer{product.children[0], product.children[1], summed[0]};
  if (!constant_under(graph, layer.weights)) std::swap(layer.input, layer.weights);
  const Type& input = graph.type(layer.input);
  const Type& weights = graph.type(layer.weights);
  const bool is_layer = constant_under(graph, layer.weights) && input.cell() == weights.cell() &&
                        input.find(layer.dimension) != nullptr &&
                        weights.find(layer.dimension) != nullptr;
  return is_layer ? std::optional(layer) : std::nullopt;
}

Id DenseLayer::build(Graph& graph) const {
  return reduce_over(graph, graph.call(Builtin::multiply, {input, weights}), Aggregator::sum,
                     {dimension});
}

}  // namespace onnx2expr::expr

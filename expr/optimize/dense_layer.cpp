#include "expr/optimize/dense_layer.h"

#include "expr/cost/steps.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

Id infinity_to_nan(Graph& graph) {
  const Id a = graph.argument(0);
  return graph.call(Builtin::add, {graph.call(Builtin::multiply, {a, graph.number(0)}), a});
}

}  // namespace

std::optional<Id> constant_under(const Graph& graph, Id id) {
  if (graph[id].op == Op::rename && step_of(graph, id).kernel == Kernel::free_view)
    id = graph[id].children[0];
  return graph[id].op == Op::constant ? std::optional(id) : std::nullopt;
}

std::optional<DenseLayer> DenseLayer::match(Graph& graph, Id id) {
  const Node& node = graph[id];
  if (!node.is_reduce(Aggregator::sum)) return std::nullopt;
  const Node& product = graph[node.children[0]];
  const Names summed = node.names.empty() ? product.type->names() : node.names;
  if (!product.is_call(Builtin::multiply) || summed.size() != 1) return std::nullopt;
  DenseLayer layer{product.children[0], product.children[1], summed[0]};
  if (!constant_under(graph, layer.weights)) std::swap(layer.input, layer.weights);
  if (const Node& map = graph[layer.input];
      map.op == Op::map && map.children[1] == infinity_to_nan(graph)) {
    layer.input = map.children[0];
    layer.reads_infinity_as_nan = true;
  }
  const Type& input = graph.type(layer.input);
  const Type& weights = graph.type(layer.weights);
  const bool is_layer = constant_under(graph, layer.weights) && input.cell() == weights.cell() &&
                        input.find(layer.dimension) != nullptr &&
                        weights.find(layer.dimension) != nullptr;
  return is_layer ? std::optional(layer) : std::nullopt;
}

Id DenseLayer::build(Graph& graph) const {
  const Id read = reads_infinity_as_nan ? graph.map(input, infinity_to_nan(graph)) : input;
  return reduce_over(graph, graph.call(Builtin::multiply, {read, weights}), Aggregator::sum,
                     {dimension});
}

}  // namespace onnx2expr::expr

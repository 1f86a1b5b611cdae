#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"

namespace onnx2expr::expr {

void settle_rounding(Graph& graph, Ids& roots) {
  // Before a sum the last digit cannot be kept, because no two engines add in the same order.
  const std::vector<bool> exact = find_exact(graph, roots, [&](const Node& node) {
    const bool adds = node.is_reduce(Aggregator::sum) || node.is_reduce(Aggregator::avg);
    return !adds || graph.type(node.children[0]).size() == node.type->size();
  });
  Rewriter rewriter(graph, roots);
  rewriter.run([&](Id id) {
    return graph[id].op == Op::either ? graph[id].children[exact[rewriter.original()] ? 1 : 0] : id;
  });
}

}  // namespace onnx2expr::expr

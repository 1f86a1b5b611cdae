#include "expr/optimize/rounding.h"

#include <ranges>

#include "expr/optimize/rewrite.h"

namespace onnx2expr::expr {
namespace {

bool adds_cells(const Graph& graph, const Node& node) {
  const bool adds = node.is_reduce(Aggregator::sum) || node.is_reduce(Aggregator::avg);
  return adds && graph.type(node.children[0]).size() > node.type->size();
}

}  // namespace

std::vector<bool> find_exact(const Graph& graph, std::span<const Id> roots) {
  std::vector<bool> exact(graph.size());
  const Ids nodes = reachable(graph, roots);
  for (const Id id : std::views::reverse(nodes)) {
    const Node& node = graph[id];
    if (node.op != Op::exact && (!exact[id] || adds_cells(graph, node))) continue;
    for (const Id child : node.operands()) exact[child] = true;
  }
  return exact;
}

void settle_rounding(Graph& graph, Ids& roots) {
  const std::vector<bool> exact = find_exact(graph, roots);
  rewrite(graph, roots, [&](Id original, Id rebuilt) {
    const Node& node = graph[rebuilt];
    if (node.op == Op::exact) return node.children[0];
    if (node.op == Op::either) return node.children[exact[original] ? 1 : 0];
    return rebuilt;
  });
}

}  // namespace onnx2expr::expr

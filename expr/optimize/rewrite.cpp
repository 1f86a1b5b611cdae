#include "expr/optimize/rewrite.h"

#include <algorithm>

namespace onnx2expr::expr {

void rewrite(Graph& graph, Ids& roots, const Rule& rule) {
  Ids replacement(graph.size());
  for (const Id id : reachable(graph, roots)) {
    Ids children = graph[id].children;
    for (std::size_t i = 0; i < graph[id].operands().size(); ++i) {
      children[i] = replacement[children[i]];
    }
    graph.set_label(graph.label(id));
    replacement[id] = rule(id, graph.with_children(id, std::move(children)));
  }
  for (Id& root : roots) root = replacement[root];
}

std::vector<std::uint32_t> count_uses(const Graph& graph, std::span<const Id> roots) {
  std::vector<std::uint32_t> uses(graph.size());
  for (const Id root : roots) ++uses[root];
  for (const Id id : reachable(graph, roots)) {
    for (const Id child : graph[id].operands()) ++uses[child];
  }
  return uses;
}

std::vector<Side> find_sides(const Graph& graph) {
  std::vector<Side> sides(graph.size(), Side::constant);
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == Op::reference) {
      sides[id] = node.names[0].starts_with("query(") ? Side::query : Side::document;
    }
    for (const Id child : node.operands()) sides[id] = std::max(sides[id], sides[child]);
  }
  return sides;
}

}  // namespace onnx2expr::expr

#include "expr/optimize/rewrite.h"

#include <algorithm>
#include <ranges>

namespace onnx2expr::expr {

void Rewriter::run(const Rule& rule) {
  const Ids nodes = reachable(graph_, roots_);
  const std::vector<std::uint32_t> uses = count_uses(graph_, nodes, roots_);
  Ids replacement(graph_.size());
  Ids children;
  for (const Id id : nodes) {
    children = graph_[id].children;
    for (std::size_t i = 0; i < graph_[id].operands().size(); ++i)
      children[i] = replacement[children[i]];
    graph_.adopt_label(id);
    original_ = id;
    replacement[id] =
        rule(children == graph_[id].children ? id : graph_.with_children(id, children));
    if (uses[id] > 1) shared_.insert(replacement[id]);
  }
  for (Id& root : roots_) root = replacement[root];
}

void Rewriter::run_where_rounding_is_free(const Rule& rule) {
  const std::vector<bool> exact = find_exact(graph_, roots_, [](const Node&) { return true; });
  run([&](Id node) { return exact[original_] ? node : rule(node); });
}

std::vector<bool> find_exact(const Graph& graph, std::span<const Id> roots,
                             const std::function<bool(const Node&)>& passes) {
  std::vector<bool> exact(graph.size());
  if (!graph.contains(Op::exact)) return exact;
  const Ids nodes = reachable(graph, roots);
  for (const Id id : std::views::reverse(nodes)) {
    const Node& node = graph[id];
    if (node.op != Op::exact && !(exact[id] && passes(node))) continue;
    for (const Id child : node.operands()) exact[child] = true;
  }
  return exact;
}

}  // namespace onnx2expr::expr

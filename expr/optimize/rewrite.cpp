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

std::vector<std::uint32_t> count_uses(const Graph& graph, const Ids& nodes,
                                      std::span<const Id> roots) {
  std::vector<std::uint32_t> uses(graph.size());
  for (const Id root : roots) ++uses[root];
  for (const Id id : nodes) {
    for (const Id child : graph[id].operands()) ++uses[child];
  }
  return uses;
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

Side side_of_feature(std::string_view name) {
  return name.starts_with("constant(") ? Side::constant
         : name.starts_with("query(")  ? Side::query
                                       : Side::document;
}

Side Sides::operator[](Id id) {
  while (sides_.size() <= id) {
    const Node& node = graph_[static_cast<Id>(sides_.size())];
    Side side = node.op == Op::reference ? side_of_feature(node.names[0]) : Side::constant;
    for (const Id child : node.operands()) side = std::max(side, sides_[child]);
    sides_.push_back(side);
  }
  return sides_[id];
}

}  // namespace onnx2expr::expr

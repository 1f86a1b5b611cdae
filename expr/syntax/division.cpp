#include "expr/syntax/division.h"

#include <algorithm>
#include <ranges>

namespace onnx2expr::expr {
namespace {

// Each cell costs the backend about 25 ns, whichever phase reads the tensor.
constexpr std::int64_t max_passed_cells = 16;

bool is_small(const Node& node) {
  return node.type->is_dense() && node.type->size() <= max_passed_cells;
}

bool needs_container(const Node& node) { return node.dependencies.has(Dependency::container); }

bool is_attribute(const Node& node) {
  return node.op == Op::reference && node.names[0].starts_with("attribute(");
}

bool is_misread_by_container(const Node& node) {
  return node.op == Op::reference && node.dependencies.has(Dependency::backend);
}

}  // namespace

Division::Division(const Graph& graph, const Ids& roots)
    : reach_(graph.size()), is_passed_(graph.size()) {
  for (const Id root : roots) {
    if (needs_container(graph[root]))
      reach_[root] = Reach::certain;
    else if (is_small(graph[root]))
      pass(graph, root);
    else
      reach_[root] = Reach::optional;
  }
  if (std::ranges::all_of(roots, [&](Id root) { return reach_[root] == Reach::none; })) return;
  const Ids nodes = reachable(graph, roots);
  for (const Id id : std::views::reverse(nodes)) {
    const Node& node = graph[id];
    if (reach_[id] == Reach::none) continue;
    has_shared_tensors_ |= reach_[id] != Reach::cells && !needs_container(node) &&
                           !node.type->is_scalar() && !node.children.empty();
    for (const Id operand : node.operands()) follow(graph, node, reach_[id], operand);
  }
}

void Division::pass(const Graph& graph, Id id) {
  if (graph[id].op == Op::literal)
    reach_[id] = std::max(reach_[id], Reach::cells);
  else
    is_passed_[id] = true;
}

void Division::follow(const Graph& graph, const Node& user, Reach reach, Id operand) {
  const Node& node = graph[operand];
  if (node.is_known || is_passed_[operand]) return;
  // The container's `in` is always false for a value from the backend, but not for `0 + value`.
  const bool is_for_set =
      user.op == Op::forest && node.is_call(Builtin::add) && graph[node.left()].op == Op::number;
  const bool can_pass = is_small(node) && !needs_container(node) && !node.open && !is_for_set;
  // An attribute reaches the container by itself, and under a large root a call would only cost
  // time.
  const bool is_worth_it = reach != Reach::optional && !is_attribute(node);
  if (can_pass && (is_worth_it || is_misread_by_container(node)))
    pass(graph, operand);
  else
    reach_[operand] = std::max(reach_[operand], reach);
}

}  // namespace onnx2expr::expr

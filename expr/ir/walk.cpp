#include "expr/ir/walk.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace onnx2expr::expr {
namespace {

/// The operations under `root` that run as often as it does, down to where `stops` holds.
Ids operations_under(Term root, const std::function<bool(Id)>& stops) {
  std::set<Id> found;
  for (Ids pending = {root.id()}; !pending.empty();) {
    const Term term = root.at(pending.back());
    pending.pop_back();
    if (term->open || term->side() != root->side() || stops(term.id())) continue;
    if (found.insert(term.id()).second)
      std::ranges::copy(term->operands(), std::back_inserter(pending));
  }
  return {found.begin(), found.end()};
}

}  // namespace

Walk::Walk(Graph& graph, Ids roots)
    : graph_(graph),
      roots_(std::move(roots)),
      nodes_(reachable(graph, roots_)),
      uses_(count_uses(graph, nodes_, roots_)) {}

Ids Walk::run(const std::function<Term(Term)>& replace) {
  Ids replacements(graph_.size());
  Ids children;
  for (const Id id : nodes_) {
    const Node& node = graph_[id];
    children = node.children;
    for (Id& operand : std::span(children).first(node.operands().size()))
      operand = replacements[operand];
    graph_.adopt_label(id);
    original_ = id;
    const Id rebuilt = children == node.children ? id : graph_.with_children(id, children);
    replacements[id] = replace({graph_, rebuilt}).id();
    new_uses_.resize(graph_.size());
    new_uses_[replacements[id]] = std::max(new_uses_[replacements[id]], uses_[id]);
  }
  Ids roots = roots_;
  for (Id& root : roots) root = replacements[root];
  return roots;
}

std::vector<bool> Walk::feeding_steps(const std::function<bool(const Node&)>& passes) const {
  std::vector<bool> feeds(graph_.size());
  if (!graph_.contains(Op::exact)) return feeds;
  for (const Id id : std::views::reverse(nodes_)) {
    const Node& node = graph_[id];
    if (node.op != Op::exact && !(feeds[id] && passes(node))) continue;
    for (const Id operand : node.operands()) feeds[operand] = true;
  }
  return feeds;
}

Difference::Difference(Term old_term, Term new_term, const Walk& walk)
    : before(old_term), after(new_term) {
  std::set<Id> kept;
  added = operations_under(after, [&](Id id) {
    if (walk.has_returned(id)) kept.insert(id);
    return walk.has_returned(id);
  });
  dropped = operations_under(before, [&](Id id) {
    return kept.contains(id) || (id != before.id() && walk.is_shared(before.at(id)));
  });
}

}  // namespace onnx2expr::expr

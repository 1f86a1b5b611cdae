#include "expr/ir/walk.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <boost/container/flat_map.hpp>

namespace onnx2expr::expr {

Walk::Walk(Graph& graph, Ids roots)
    : graph_(graph),
      roots_(std::move(roots)),
      nodes_(reachable(graph, roots_)),
      uses_(count_uses(graph, nodes_, roots_)),
      present_(uses_) {}

Ids Walk::run(const std::function<Term(Term)>& replace) {
  Ids replacements(uses_.size());
  const auto stays = [&](Id id) { return replacements[id] == id; };
  for (const Id id : nodes_) {
    const Node& node = graph_[id];
    graph_.adopt_label(id);
    original_ = id;
    Id rebuilt = id;
    if (!std::ranges::all_of(node.operands(), stays)) {
      Ids children = node.children;
      for (Id& operand : std::span(children).first(node.operands().size()))
        operand = replacements[operand];
      rebuilt = graph_.with_children(id, std::move(children));
      move_uses(uses_[id], id, rebuilt, rebuilt);
    }
    replacements[id] = replace({graph_, rebuilt}).id();
    if (replacements[id] != rebuilt) move_uses(uses_[id], rebuilt, rebuilt, replacements[id]);
  }
  Ids roots = roots_;
  for (Id& root : roots) root = replacements[root];
  return roots;
}

void Walk::move_uses(std::uint32_t count, Id from, Id operands_of, Id to) {
  present_.resize(graph_.size());
  const auto retain = [&](const auto& self, Id id, std::uint32_t more) -> void {
    if (std::exchange(present_[id], present_[id] + more) > 0) return;
    for (const Id operand : graph_[id].operands()) self(self, operand, 1);
  };
  retain(retain, to, count);
  present_[from] -= std::min(present_[from], count);
  if (present_[from] > 0) return;
  for (Ids unused = {operands_of}; !unused.empty();) {
    const Node& node = graph_[unused.back()];
    unused.pop_back();
    for (const Id operand : node.operands()) {
      if (present_[operand] == 0) continue;
      if (--present_[operand] == 0) unused.push_back(operand);
    }
  }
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

bool is_sum_of_branches(const Graph& graph, Id id, std::size_t fewest) {
  std::size_t count = 0;
  for (Ids pending = {id}; !pending.empty();) {
    const Node& node = graph[pending.back()];
    pending.pop_back();
    if (!node.type->is_scalar()) return false;
    if (node.op == Op::sum || node.is_call(Builtin::add))
      pending.insert(pending.end(), node.children.begin(), node.children.end());
    else if (node.op == Op::branch)
      ++count;
    else
      return false;
  }
  return count >= fewest;
}

Ids substituted(Graph& graph, const Ids& roots, const std::map<Id, Id>& replacements) {
  const ScopedLabel outer_label(graph, "");
  Walk walk(graph, roots);
  return walk.run([&](Term term) {
    const auto found = replacements.find(walk.original());
    return found == replacements.end() ? term : term.at(found->second);
  });
}

Difference Difference::of(Term before, Term after, const Walk& walk) {
  Difference difference;
  boost::container::flat_map<Id, std::int64_t> more_uses;
  const auto uses = [&](Id id) { return walk.present_uses(id) + more_uses[id]; };
  const auto follow = [&](Ids& found, int change) {
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Node& node = walk.graph()[found[i]];
      for (const Id operand :
           change > 0 ? operands_to_compute(walk.graph(), node) : node.operands()) {
        more_uses[operand] += change;
        if (uses(operand) == std::max(change, 0)) found.push_back(operand);
      }
    }
    std::ranges::sort(found);
  };
  if (uses(after.id()) == 0) difference.added = {after.id()};
  ++more_uses[after.id()];
  follow(difference.added, 1);
  if (more_uses[before.id()] == 0) difference.dropped = {before.id()};
  follow(difference.dropped, -1);
  return difference;
}

Difference Difference::between(const Ids& before, const Ids& after) {
  Difference difference;
  std::ranges::set_difference(before, after, std::back_inserter(difference.dropped));
  std::ranges::set_difference(after, before, std::back_inserter(difference.added));
  return difference;
}

}  // namespace onnx2expr::expr

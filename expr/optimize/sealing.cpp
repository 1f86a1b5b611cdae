#include "expr/optimize/sealing.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "expr/optimize/rewrite_context.h"

namespace onnx2expr::expr {
namespace {

/// Rules know a row of a feature as a peek, as they know the rows of a table.
bool is_field_or_its_cast(const Graph& graph, Id id) {
  while (graph[id].op == Op::function || graph[id].op == Op::cell_cast) id = graph[id].operand();
  return graph[id].op == Op::reference;
}

std::vector<bool> nodes_to_hide(const Graph& graph, const Ids& nodes) {
  std::vector<bool> is_written(graph.size());
  std::vector<bool> hides(graph.size());
  for (const Id id : std::views::reverse(nodes)) {
    const Node& node = graph[id];
    if (node.children.empty()) continue;
    const bool is_users = node.op == Op::verbatim || (is_written[id] && node.op != Op::function);
    const bool is_row = node.op == Op::peek && !node.open && node.type->is_dense() &&
                        is_field_or_its_cast(graph, node.operand());
    const bool reads_labels =
        std::ranges::any_of(node.operands(), [&](Id each) { return !graph.type(each).is_dense(); });
    hides[id] = is_users || node.op == Op::map_subspaces ||
                (reads_labels && !is_row && !is_field_or_its_cast(graph, id));
    for (const Id operand : node.operands()) is_written[operand] = is_written[operand] || is_users;
  }
  // A generator's body cannot be parted from it.
  const auto is_hidden_part = [&](Id id) {
    return hides[id] && (graph[id].open || !graph.type(id).is_dense());
  };
  for (const Id id : nodes)
    hides[id] = hides[id] || std::ranges::any_of(graph[id].operands(), is_hidden_part);
  for (const Id id : std::views::reverse(nodes)) {
    for (const Id operand : graph[id].operands())
      hides[operand] =
          hides[operand] || (hides[id] && graph[operand].open && !graph[operand].children.empty());
  }
  return hides;
}

}  // namespace

Sealing::Sealing(Graph& graph, const Ids& roots, const Target& target)
    : graph_(graph), originals_(roots), roots_(roots), target_(target) {
  if (!graph.contains(Op::verbatim) && !graph.has_mapped_types()) return;
  const Walk walk(graph, roots);
  const std::vector<bool> hides = nodes_to_hide(graph, walk.nodes());
  const std::vector<bool> feeds_step = walk.feeding_steps([](const Node&) { return true; });
  const Ids served = reachable(graph, served_among(roots, target));
  for (const Id id : walk.nodes()) {
    if (!hides[id]) continue;
    hidden_.push_back(id);
    stand_ins_[id] =
        graph.reference(fmt::format("sealed {}", id), graph.type(id), graph[id].dependencies);
    for (const Id operand : graph[id].operands()) {
      if (hides[operand] || graph[operand].children.empty() ||
          !positions_.emplace(operand, roots_.size()).second)
        continue;
      if (!target.served.empty() && std::ranges::binary_search(served, operand))
        target_.served.push_back(roots_.size());
      roots_.push_back(feeds_step[operand] ? graph.exact(operand) : operand);
    }
  }
  roots_ = substituted(graph, roots_, stand_ins_);
}

Ids Sealing::opened(const Ids& rewritten) const {
  if (hidden_.empty()) return rewritten;
  const ScopedLabel outer_label(graph_, "");
  // Each stand-in is defined by its node over the rewritten operands, which may hold others.
  std::map<Id, Id> definitions;
  for (const Id id : hidden_) {
    Ids children = graph_[id].children;
    for (Id& operand : std::span(children).first(graph_[id].operands().size())) {
      if (stand_ins_.contains(operand))
        operand = definitions.at(stand_ins_.at(operand));
      else if (positions_.contains(operand))
        operand = substituted(graph_, {rewritten[positions_.at(operand)]}, definitions)[0];
    }
    graph_.adopt_label(id);
    definitions[stand_ins_.at(id)] = graph_.with_children(id, std::move(children));
  }
  return substituted(graph_, {rewritten.begin(), rewritten.begin() + std::ssize(originals_)},
                     definitions);
}

}  // namespace onnx2expr::expr

#include "expr/optimize/weights.h"

#include <algorithm>
#include <cmath>

#include "expr/cost/steps.h"
#include "expr/eval/interpreter.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

/// Whether a known term would be computed for each query if it stayed as it is.
bool is_pending(Term term) {
  if (!term->is_known || term->open || term->children.empty()) return false;
  const Kernel kernel = step_of(term.graph(), term.id()).kernel;
  const bool is_renamed = term->op == Op::rename && term.operand()->op == Op::constant;
  return kernel != Kernel::precomputed && !(is_renamed && kernel == Kernel::free_view);
}

Term largest_constant(Term known) {
  Term largest = known.number(0);
  for (const Id operand : known->operands()) {
    const Term inner = largest_constant(known.at(operand));
    if (inner.type().size() > largest.type().size()) largest = inner;
  }
  return known->op == Op::constant ? known : largest;
}

Cells gathered(const View& view, const Cells& source) {
  Names outer = view.names();
  const Positions inner = outer.empty() ? Positions{0} : view.axes.at(outer.back());
  if (!outer.empty()) outer.pop_back();
  const Positions rows = outer.empty() ? Positions{0} : view.merged(outer, "").axes.at("");
  return source.visit([&]<typename Cell>(std::span<const Cell> all) {
    std::vector<Cell> cells;
    cells.reserve(rows.size() * inner.size());
    for (const std::int64_t row : rows) {
      for (const std::int64_t offset : inner) cells.push_back(all[view.base + row + offset]);
    }
    return Cells(std::move(cells));
  });
}

}  // namespace

std::string label_of(Term known) {
  const Term largest = largest_constant(known);
  return known.graph().label(largest->op == Op::constant ? largest.id() : known.id());
}

Term NewWeights::named(Term known, std::string label) {
  labels_.emplace(known.id(), std::move(label));
  return known;
}

std::int64_t NewWeights::growth(const Walk& walk, const Difference& difference) const {
  const auto bytes = [&](Id id) {
    const Type& type = walk.graph().type(id);
    return type.is_scalar() ? 0 : type.size() * bytes_in(type.cell());
  };
  std::int64_t total = 0;
  for (const Id id : difference.added) {
    const Term term(walk.graph(), id);
    const bool is_there = results_.contains(id) && walk.present_uses(results_.at(id)) > 0;
    if (term->op == Op::constant || (is_pending(term) && !is_there)) total += bytes(id);
  }
  for (const Id id : difference.dropped)
    total -= walk.graph()[id].op == Op::constant ? bytes(id) : 0;
  return total;
}

std::optional<Ids> NewWeights::computed(Graph& graph, Ids roots, const Ids& added) {
  std::unordered_map<Id, Id> rebuilt;
  const auto settle = [&](Id& id) {
    if (const auto found = rebuilt.find(id); found != rebuilt.end()) id = found->second;
    if (!graph[id].is_known || !std::ranges::binary_search(added, id) || !is_pending({graph, id}))
      return true;
    const std::optional<Term> result = compute({graph, id});
    if (result) id = result->id();
    return result.has_value();
  };
  const ScopedLabel outer_label(graph, "");
  for (const Id id : added) {
    const Node& node = graph[id];
    if (node.is_known) continue;
    Ids children = node.children;
    if (!std::ranges::all_of(std::span(children).first(node.operands().size()), settle))
      return std::nullopt;
    if (children == node.children) continue;
    graph.adopt_label(id);
    // A number may need another spelling than the term that it was.
    const bool respells = node.op == Op::call && !node.open;
    rebuilt[id] =
        respells ? apply(graph, node.builtin(), children) : graph.with_children(id, children);
  }
  return std::ranges::all_of(roots, settle) ? std::optional(roots) : std::nullopt;
}

std::optional<Term> NewWeights::compute(Term known) {
  if (results_.contains(known.id())) return known.at(results_.at(known.id()));
  const View view = View::of(known);
  const Term source = view.source;
  Cells cells = source->op == Op::constant ? source->cells() : value_of(source).to_cells();
  const bool is_finite =
      source->op == Op::constant || !is_pending(source) || cells.visit([](auto all) {
        return std::ranges::all_of(all, [](auto cell) { return std::isfinite(cell); });
      });
  if (!is_finite) return std::nullopt;
  if (source != known) cells = gathered(view, cells);
  const bool is_bias =
      known.type().dimensions().size() < largest_constant(known).type().dimensions().size() &&
      source == known;
  const std::string label = labels_.contains(known.id())
                                ? labels_.at(known.id())
                                : label_of(known) + (is_bias ? "_bias" : "");
  return known.at(results_[known.id()] =
                      weights(known.graph(), known.type(), std::move(cells), label));
}

}  // namespace onnx2expr::expr

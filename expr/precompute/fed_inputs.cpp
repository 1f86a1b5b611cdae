#include "expr/precompute/fed_inputs.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "expr/ir/walk.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

using Scale = Witness::Scale;

// A logarithm for each cell of a longer one would take much of what storing saves.
constexpr std::int64_t max_cells_for_logarithms = 64;

bool keeps_order_of_cells(Term term) {
  const bool squeezes = term->op == Op::reduce && term.operand().type().is_dense() &&
                        term.type().size() == term.operand().type().size();
  return squeezes || term->op == Op::cell_cast;
}

Scale exact_scale(const Type& type, bool holds_text) {
  return holds_text || type.cell() != CellType::float64 ? Scale::logarithmic : Scale::wide;
}

/// The first dense values that are made of tensors with mapped dimensions.
Ids made_of_mapped(const Graph& graph, const Ids& nodes) {
  std::set<Id> mapped;
  Ids found;
  for (const Id id : nodes) {
    const bool reads_mapped =
        std::ranges::any_of(graph[id].operands(), [&](Id each) { return mapped.contains(each); });
    if (!graph.type(id).is_dense() || (reads_mapped && graph[id].open))
      mapped.insert(id);
    else if (reads_mapped)
      found.push_back(id);
  }
  return found;
}

}  // namespace

FedInputs::FedInputs(Graph& graph, const Ids& lowered, const std::vector<FedInput>& inputs)
    : graph_(graph) {
  const Walk walk(graph, lowered);
  const std::vector<bool> feeds_step = walk.feeding_steps([&](const Node& node) {
    return !node.is_reduce(Aggregator::sum) ||
           graph.type(node.operand()).size() == node.type->size();
  });
  std::map<Id, const FedInput*> by_reference;
  for (const FedInput& input : inputs) by_reference[input.reference] = &input;
  for (const Id id : walk.nodes()) {
    const auto input = by_reference.find(graph[id].op == Op::function ? graph[id].operand() : id);
    if (input == by_reference.end()) continue;
    const Id copy = graph.reference(fmt::format("fed {}", id), graph.type(id), Dependency::fed);
    copies_.emplace(copy, Copy{id, input->second, feeds_step[id]});
  }
}

Ids FedInputs::with_copies(const Ids& roots) const {
  std::map<Id, Id> replacements;
  std::map<Id, Id> partly_fed;
  for (const auto& [id, copy] : copies_)
    (copy.input->cells.empty() ? replacements : partly_fed)[copy.original] = id;
  for (const Id id : partly_fed.empty() ? Ids() : reachable(graph_, roots)) {
    const Term term(graph_, id);
    if (keeps_order_of_cells(term) && partly_fed.contains(term->operand()))
      partly_fed[id] = partly_fed.at(term->operand());
    if (partly_fed.contains(id) && term.type().dimensions().size() == 1)
      replacements[id] = split_vector(term, partly_fed.at(id)).id();
  }
  return substituted(graph_, roots, replacements);
}

Term FedInputs::split_vector(Term vector, Id copy) const {
  const std::string& axis = vector.type().dimensions()[0].name;
  const Positions& fed = copies_.at(copy).input->cells;
  Positions order;
  std::ranges::set_difference(evenly_spaced(vector.type().size()), fed, std::back_inserter(order));
  const Term other =
      vector.at(substituted(graph_, {vector.id()}, {{copies_.at(copy).original, copy}})[0]);
  const auto part = [&](Term whole, const Positions& cells) {
    const View view = View::whole(whole);
    return cells.size() == 1 && whole.type().cell() == CellType::float64
               ? view.fixed(axis, cells[0]).term()
               : view.selected(axis, cells).term();
  };
  const Term both = concat_all({part(vector, order), part(other, fed)}, axis);
  order.insert(order.end(), fed.begin(), fed.end());
  Positions back(order.size());
  for (std::int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  return View::whole(both).selected(axis, back).term();
}

Ids FedInputs::as_served(const Ids& roots) const {
  std::map<Id, Id> replacements;
  for (const auto& [id, copy] : copies_) replacements[id] = copy.original;
  return substituted(graph_, roots, replacements);
}

Ids FedInputs::as_fed(const Ids& roots) const {
  std::map<Id, Id> replacements;
  for (const auto& [id, copy] : copies_) replacements[id] = copy.input->reference;
  return substituted(graph_, roots, replacements);
}

FedInputs::Evidence FedInputs::evidence_for(const Ids& stored) const {
  Evidence evidence;
  const Ids nodes = reachable(graph_, stored);
  for (const Id id : nodes) {
    if (copies_.contains(id)) add_witnesses({graph_, id}, evidence);
  }
  for (const Id id : made_of_mapped(graph_, nodes))
    evidence.witnesses.push_back({{graph_, id}, Scale::linear});
  return evidence;
}

void FedInputs::add_witnesses(Term copy, Evidence& evidence) const {
  const bool feeds_step = copies_.at(copy.id()).feeds_step;
  const FedInput& input = *copies_.at(copy.id()).input;
  const bool is_smooth = !input.holds_text && (input.holds_integers || !feeds_step);
  bool are_all_summed = true;
  for (const Feature& attribute : input.attributes) {
    const Type& type = attribute.type;
    const bool is_summed = !type.is_dense() || (is_smooth && !type.is_scalar());
    are_all_summed &= is_summed;
    if (is_summed) evidence.summed.emplace(attribute.name, input.holds_integers);
    const Term cells = input.is_computed
                           ? copy.at(graph_.reference(attribute.name, type, Dependency::field))
                           : copy;
    if (input.is_computed) evidence.attributes.push_back(attribute);
    if (!type.is_dense() || std::ranges::count(evidence.witnesses, cells, &Witness::cells) > 0)
      continue;
    evidence.witnesses.push_back(
        {cells,
         is_summed ? Scale::linear : exact_scale(type, input.holds_text || attribute.is_string)});
  }
  if (!input.is_computed) return;
  // The user may edit or override the function.
  View cells = View::whole(copy);
  if (!input.cells.empty()) cells = cells.merged(cells.names(), "x").selected("x", input.cells);
  const bool is_long = cells.type().size() > max_cells_for_logarithms;
  evidence.witnesses.push_back({input.cells.empty() ? copy : cells.term(),
                                is_long && are_all_summed ? Scale::linear : Scale::logarithmic,
                                true});
}

}  // namespace onnx2expr::expr

#include "expr/forests/comparands.h"

#include <cmath>

#include "expr/forests/growing_forest.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// Smaller integers are floats, and larger ones do not round to smaller.
constexpr double first_inexact_integer = 0x1p24;

Term inside_functions(Term term) {
  while (term->op == Op::function) term = term.operand();
  return term;
}

bool is_cell_of_floats(Term term) {
  return term->op == Op::peek && term.operand().type().cell() != CellType::float64;
}

}  // namespace

Comparands::Comparands(const Graph& graph, const Ids& forests, const ForestTarget& target)
    : target_(target) {
  std::map<Id, std::vector<double>> bounds;
  for (const Id id : forests) {
    const Forest& forest = graph[id].forest();
    std::vector<std::pair<Tested*, std::vector<double>*>> slots;
    for (const Id feature : graph[id].children) {
      slots.emplace_back(&tested_[feature], forest.reads_floats ? nullptr : &bounds[feature]);
      ++slots.back().first->forests;
    }
    for (const Forest::Split& split : forest.splits) {
      // Every engine knows that nothing is below minus infinity.
      if (split.is_leaf() || split.test == Forest::Test::member || split.value == -HUGE_VAL)
        continue;
      const auto [tested, own_bounds] = slots[split.feature];
      tested->largest_bound = std::max(tested->largest_bound, std::fabs(split.value));
      if (own_bounds != nullptr) own_bounds->push_back(split.value);
    }
  }
  for (auto& [feature, all] : bounds) tested_[feature].scale.emplace(std::move(all));
}

bool Comparands::is_declared(Term value, const Tested& tested) const {
  if (value->op != Op::reference) return false;
  const auto declared = target_.values.find(value->names[0]);
  return declared != target_.values.end() && (declared->second == ForestTarget::Values::floats ||
                                              tested.largest_bound < first_inexact_integer - 1);
}

Comparand Comparands::of(const Forest& forest, Id original, Term value) const {
  using enum Comparand::Kind;
  const Tested& tested = tested_.at(original);
  Term unrounded = value;
  while (const std::optional<Term> inner = before_rounding(inside_functions(unrounded)))
    unrounded = *inner;
  const bool is_rounded = unrounded != value;
  const Term source = inside_functions(unrounded);
  if (is_rounded && unrounded->op != Op::function && unrounded->op != Op::reference) {
    const ScopedLabel label(value.graph(), name_of_feature(value));
    unrounded = value.at(value.graph().function(unrounded.id()));
  }
  if (is_declared(source, tested)) return {declared, value, source, nullptr, tested.forests};
  if (is_cell_of_floats(source) || (forest.reads_floats && !is_rounded))
    return {floats, value, unrounded, nullptr, tested.forests};
  if (is_rounded) return {rounded, value, unrounded, nullptr, tested.forests};
  return {doubles, value, value, &tested.scale.value(), tested.forests};
}

}  // namespace onnx2expr::expr

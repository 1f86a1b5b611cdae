#include "importer/bind/unset.h"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "expr/syntax/forms.h"

namespace onnx2expr::importer {
namespace {

/// What NaN in a value does to the result, from the mildest to the worst.
enum class Effect : std::uint8_t { unread, tested, missing_in_trees, may_be_nan, is_nan };

/// Whether NaN in one operand gives NaN, whatever another holds.
bool passes_nan(expr::Term cellwise, expr::Id operand) {
  const expr::Term formula = formula_of(cellwise);
  return std::ranges::all_of(std::array{0.0, 1.0}, [&](double other) {
    expr::Ids arguments;
    for (const expr::Id id : cellwise->operands()) {
      const bool is_number = cellwise.at(id)->op == expr::Op::number;
      arguments.push_back(
          is_number ? id : cellwise.graph().number(id == operand ? not_a_number : other));
    }
    const expr::Term result = with_arguments(formula, arguments);
    return result->op == expr::Op::number && std::isnan(result->number());
  });
}

Effect effect_on_operand(expr::Term term, expr::Id operand, Effect of_term) {
  if (of_term == Effect::tested) return of_term;
  if (term->op == expr::Op::forest) return Effect::missing_in_trees;
  if (term->is_cellwise()) return passes_nan(term, operand) ? of_term : Effect::tested;
  const bool is_choice = term->op == expr::Op::peek || term->op == expr::Op::branch;
  if (is_choice && (term->op == expr::Op::peek) != (operand == term->operand()))
    return Effect::tested;
  const bool may_skip =
      is_choice || term->is_reduce(expr::Aggregator::max) || term->is_reduce(expr::Aggregator::min);
  return may_skip ? std::min(of_term, Effect::may_be_nan) : of_term;
}

constexpr std::string_view unset_flag = "reads as false, and the model scores that";

std::string_view consequence(const ResolvedFeature& resolved, Effect effect) {
  if (resolved.feature.is_string) return "reads as the empty text, and the model scores that";
  if (resolved.content == expr::Content::flag) return unset_flag;
  switch (effect) {
    case Effect::is_nan: return "is NaN, so the hit has no valid score and comes last";
    case Effect::may_be_nan: return "is NaN, which can leave the hit with no valid score";
    case Effect::missing_in_trees: return "is NaN, which the trees take for a missing value";
    default: return "is NaN, for which the model still gives a score";
  }
}

bool is_single_attribute(const expr::Feature& feature) {
  return feature.ref.is_whole(expr::FeatureRef::Kind::attribute) && feature.type.is_scalar();
}

}  // namespace

void remark_on_unset_attributes(Context& context, const RankInputs& features,
                                const expr::Ids& roots) {
  auto unguarded =
      features.all() | std::views::filter([](const auto& each) {
        return is_single_attribute(each.second.feature) && each.second.feature.when_unset.empty();
      });
  if (unguarded.empty()) return;
  expr::Graph& graph = context.builder.graph();
  std::vector<Effect> effects(graph.size());
  for (const expr::Id root : roots) effects[root] = Effect::is_nan;
  const expr::Ids nodes = expr::reachable(graph, roots);
  for (const expr::Id id : std::views::reverse(nodes)) {
    for (const expr::Id operand : graph[id].operands()) {
      if (graph[operand].side() == expr::Side::document)
        effects[operand] =
            std::max(effects[operand], effect_on_operand({graph, id}, operand, effects[id]));
    }
  }
  std::map<std::string_view, Strings> by_consequence;
  for (const auto& [id, resolved] : unguarded) {
    if (effects[id] != Effect::unread)
      by_consequence[consequence(resolved, effects[id])].push_back(resolved.feature.name);
  }
  for (const auto& [what, names] : by_consequence) {
    const bool can_have_default = what != unset_flag;
    context.remark({Severity::note, fmt::format("an unset {} {}", fmt::join(names, " or "), what),
                    can_have_default
                        ? fmt::format("to choose a value, add --default '{}=VALUE'", names[0])
                        : ""});
  }
}

}  // namespace onnx2expr::importer

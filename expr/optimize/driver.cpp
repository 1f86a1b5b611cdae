#include "expr/optimize/driver.h"

#include <algorithm>
#include <ranges>

#include "expr/cost/saving.h"
#include "expr/eval/interpreter.h"
#include "expr/optimize/digits.h"
#include "expr/syntax/limits.h"

namespace onnx2expr::expr {
namespace {

// Every replacement is faster, so the walks end. This bounds the time that they take.
constexpr int max_walks = 8;
// Deeper expressions also need more functions, which must not cost a model its conversion.
constexpr int max_deepened_levels = limits::levels_per_path / 2;

/// One walk, with what its guards need to know of the users of each node.
class Driver {
 public:
  Driver(Graph& graph, Optimized& state)
      : state_(state),
        walk_(graph, state.roots),
        digits_(walk_),
        feeds_step_(walk_.feeding_steps([](const Node&) { return true; })),
        is_absorbed_(graph.size()),
        levels_above_(graph.size()) {
    for (const Id id : std::views::reverse(walk_.nodes())) {
      if (graph[id].op == Op::reduce && step_of(graph, id).absorbs_operand)
        is_absorbed_[graph[id].operand()] = true;
      for (const Id operand : graph[id].operands())
        levels_above_[operand] = std::max(levels_above_[operand], levels_above_[id] + 1);
    }
  }

  /// Returns whether a rule fired. `is_final` has the nodes for which none did.
  bool run(const Rules& rules, std::vector<bool>& is_final) {
    const Ids old_roots = state_.roots;
    state_.roots = walk_.run([&](Term term) {
      is_final.resize(term.graph().size());
      // The product under a sum is part of one kernel, and has no cost of its own to save.
      if (is_final[term.id()] || term->open || is_absorbed_[walk_.original()]) return term;
      for (const Rule& rule : rules) {
        if (const std::optional<Term> better = attempt(rule, term)) return *better;
      }
      is_final[term.id()] = true;
      return term;
    });
    return state_.roots != old_roots;
  }

 private:
  std::optional<Term> attempt(const Rule& rule, Term term) {
    const bool rounds = rule.changes == Changes::rounding || rule.changes == Changes::constants;
    if (rounds && feeds_step_[walk_.original()]) return std::nullopt;
    const std::optional<Term> proposal = rule.propose(term, walk_);
    if (!proposal || proposal->type() != term.type()) return std::nullopt;
    const int room = max_deepened_levels - levels_above_[walk_.original()];
    if (levels_below(*proposal) > std::max(room, levels_below(term))) return std::nullopt;
    const Difference difference(term, *proposal, walk_);
    const double saving = saving_of(difference);
    if (saving <= 0 || (rounds && !digits_.survive(difference, rule.changes))) return std::nullopt;
    record(rule, term->side(), saving);
    return proposal;
  }

  int levels_below(Term term) {
    while (levels_below_.size() <= term.id()) {
      int levels = 0;
      for (const Id operand : term.at(levels_below_.size())->operands())
        levels = std::max(levels, levels_below_[operand] + 1);
      levels_below_.push_back(levels);
    }
    return levels_below_[term.id()];
  }

  void record(const Rule& rule, Side side, double saving) {
    state_.is_backend_only |= rule.changes == Changes::nan_in_container;
    const auto known = std::ranges::find(state_.savings, rule.name, &RuleSaving::rule);
    RuleSaving& sum =
        known == state_.savings.end() ? state_.savings.emplace_back(RuleSaving{rule.name}) : *known;
    ++sum.times;
    (side == Side::document ? sum.nanoseconds_per_document : sum.nanoseconds_per_query) += saving;
  }

  Optimized& state_;
  Walk walk_;
  Digits digits_;
  std::vector<bool> feeds_step_;
  std::vector<bool> is_absorbed_;
  std::vector<int> levels_above_;
  std::vector<int> levels_below_;
};

}  // namespace

Rule rule(std::string name, Changes changes, const Pattern& pattern, const Pattern& condition,
          const Pattern& replacement) {
  return {std::move(name), changes, [=](Term term, const Walk& walk) {
            Match match{term, walk};
            const bool fits =
                pattern.matches(term, match) && value_of(condition.build(match)).cells[0] != 0;
            return fits ? std::optional(replacement.build(match)) : std::nullopt;
          }};
}

Optimized rewrite(Graph& graph, Optimized state, const Rules& rules) {
  std::vector<bool> is_final;
  for (int walks = 0; walks < max_walks && Driver(graph, state).run(rules, is_final);) ++walks;
  return state;
}

}  // namespace onnx2expr::expr

#include "expr/optimize/rewrite_context.h"

#include <algorithm>
#include <ranges>

#include "expr/optimize/affine.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

/// Whether it makes much of a small difference between values near 0.
bool magnifies_near_zero(Term term, RewriteContext& context) {
  using enum Builtin;
  if (term->op == Op::map || term->op == Op::join) return magnifies_near_zero(term.body(), context);
  if (term->is_call(divide) && context.range(term.right()).low < 1) return true;
  if (term->is_call(log) || term->is_call(log10) || term->is_call(sqrt) || term->is_call(pow))
    return true;
  return term->open && term->op != Op::peek && std::ranges::any_of(term->children, [&](Id id) {
           return magnifies_near_zero(term.at(id), context);
         });
}

}  // namespace

Ids usually_computed(const Graph& graph, const Ids& roots) {
  return reachable(graph, roots, usual_operands);
}

Ids served_among(const Ids& roots, const Target& target) {
  Ids served;
  for (const std::size_t position : target.served) served.push_back(roots[position]);
  return served.empty() ? roots : served;
}

double RewriteContext::share(Term term) const {
  if (term->is_known) return 0;
  if (term->dependencies.is_fed()) return share_of_feed;
  return term->side() == Side::document ? 1 : 1 / target_.documents;
}

double RewriteContext::saving(Term before, Term after) const {
  return saving_of(walk_.graph(), Difference::of(before, after, walk_))
      .for_one_of(target_.documents);
}

Term RewriteContext::fastest(Term before, const std::vector<Term>& candidates) const {
  if (candidates.size() == 1) return candidates[0];
  std::vector<double> savings;
  for (const Term candidate : candidates) savings.push_back(saving(before, candidate));
  return candidates[std::ranges::max_element(savings) - savings.begin()];
}

const Ids& RewriteContext::served_nodes() {
  if (served_.empty()) served_ = usually_computed(walk_.graph(), served_roots());
  return served_;
}

bool RewriteContext::is_only_in_fallback(Id original) {
  if (!walk_.graph().contains(Op::branch)) return false;
  if (usual_.empty()) usual_ = usually_computed(walk_.graph(), walk_.roots());
  return !std::ranges::binary_search(usual_, original);
}

bool RewriteContext::feeds_step(Id original) {
  if (feeds_step_.empty()) feeds_step_ = walk_.feeding_steps([](const Node&) { return true; });
  return feeds_step_[original];
}

bool RewriteContext::shows_small_values(Id original) {
  if (!shows_small_values_.empty()) return shows_small_values_[original];
  shows_small_values_.resize(walk_.graph().size());
  for (const Id root : walk_.roots()) shows_small_values_[root] = true;
  for (const Id id : std::views::reverse(walk_.nodes())) {
    const Term term(walk_.graph(), id);
    // The error of a layer is in proportion to its largest input anyway.
    const bool shows = (shows_small_values_[id] && !AffineLayer::of(term)) ||
                       (!term->open && magnifies_near_zero(term, *this));
    for (const Id operand : term->operands()) {
      if (shows) shows_small_values_[operand] = true;
    }
  }
  return shows_small_values_[original];
}

std::optional<Term> RewriteContext::user_of(Id original) {
  if (users_.empty()) {
    users_.resize(walk_.graph().size());
    for (const Id id : walk_.nodes()) {
      for (const Id operand : walk_.graph()[id].operands()) users_[operand] = id;
    }
  }
  if (walk_.uses(original) != 1 || users_[original] == 0) return std::nullopt;
  return Term(walk_.graph(), users_[original]);
}

int RewriteContext::levels_above(Id original) {
  if (levels_above_.empty()) {
    levels_above_.resize(walk_.graph().size());
    for (const Id id : std::views::reverse(walk_.nodes())) {
      for (const Id operand : walk_.graph()[id].operands())
        levels_above_[operand] = std::max(levels_above_[operand], levels_above_[id] + 1);
    }
  }
  return levels_above_[original];
}

}  // namespace onnx2expr::expr

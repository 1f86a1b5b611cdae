#include "expr/emit/reasons.h"

#include <algorithm>
#include <cmath>

#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

bool equals(Term term, double value) { return term->op == Op::number && term->number() == value; }

bool has_split(Term term, bool (*is_wanted)(const Forest::Split&)) {
  return term->op == Op::forest && std::ranges::any_of(term->forest().splits, is_wanted);
}

template <Forest::Test Wanted>
bool has_test(Term term) {
  return has_split(term, [](const Forest::Split& split) { return split.test == Wanted; });
}

bool is_band(const Forest::Split& split) {
  return split.test == Forest::Test::leaf && split.value > largest_sure_score;
}

bool is_not_finite(const Forest::Split& split) { return !std::isfinite(split.value); }

/// Whether it ends in so many steps of Horner's rule.
bool is_polynomial(Term term, int steps) {
  return steps == 0 ||
         (term->is_call(Builtin::add) && term.right()->op == Op::number &&
          term.left()->is_call(Builtin::multiply) && is_polynomial(term.left().left(), steps - 1));
}

bool reduces_scratch(Term term) {
  return term->op == Op::reduce && reduced_by(term) == Names{scratch_dimension};
}

struct OddForm {
  bool (*is_at)(Term);
  std::string_view reason;
};

constexpr std::string_view enclosed_if =
    "(if(...) + 0): the container would read the wrong features in a bare if.";

constexpr auto odd_forms = std::to_array<OddForm>({
    {[](Term t) { return reduces_scratch(t) && t->aggregator() != Aggregator::sum; },
     "A max or min over c is a ReLU or a clip, in the form that the backend vectorises."},
    {[](Term t) { return reduces_scratch(t) && t.operand()->op == Op::literal; },
     "A sum over c[1] rounds a number to float, as the model does."},
    {[](Term t) {
       return t->is_reduce(Aggregator::sum) && !t.type().is_scalar() &&
              t.operand().type().is_dense() && t.type().size() == t.operand().type().size();
     },
     "A sum over a dimension of size 1 only drops it, which the backend's fast kernels need."},
    {[](Term t) { return t->is_call(Builtin::add) && equals(t.left(), 0); },
     "0 + x: in the container, 'in [...]' is always false unless it tests such a function."},
    {has_test<Forest::Test::near>,
     "The trees compare floats. This finds a double that is too near a threshold for that."},
    {[](Term t) { return has_split(t, is_band); },
     "1e+30 says that a value is too near a threshold for floats, and is then compared exactly."},
    {[](Term t) {
       return has_fallback(t.graph(), t.node()) &&
              equals(t.at(t->condition()).right(), largest_sure_score);
     },
     "Under four ifs, the backend computes the exact value only when it is needed."},
    {has_test<Forest::Test::has_bit>,
     "A set of categories is a mask of bits. Shifted to a category's bit, it rounds up if that is "
     "set."},
    {[](Term t) {
       return t->op == Op::forest && t->forest().engine != Forest::Engine::fast_forest;
     },
     "The number at the end keeps the fast forest away, and the parentheses are for the "
     "container."},
    {has_test<Forest::Test::not_at_least>,
     "!(x >= t) is true for NaN, so a missing value takes the first branch."},
    {[](Term t) {
       return t->op == Op::forest && std::ranges::any_of(t->children, [&](Id id) {
                return t.graph().label(id).ends_with("_negated");
              });
     },
     "Tests that mostly fail read the negated feature, since failed tests cost the fast forest "
     "time."},
    {[](Term t) {
       return (t->op == Op::number && !std::isfinite(t->number())) || has_split(t, is_not_finite);
     },
     "sqrt(-1) is NaN, exp(1000) is infinity and log(0) minus that: Vespa has no literals for "
     "them."},
    {[](Term t) {
       return t->is_call(Builtin::add) && t.left()->is_call(Builtin::multiply) &&
              equals(t.left().right(), 0);
     },
     "(a * 0) + a turns an infinity into NaN, as the layers did before they were merged."},
    {[](Term t) {
       return has_fallback(t.graph(), t.node()) &&
              t.at(t->condition()).left()->is_call(Builtin::fabs);
     },
     "if(fabs(x) < 1e+300, ...) falls back on the model's own order of operations for infinities."},
    {[](Term t) {
       return t->is_call(Builtin::divide) && equals(t.left(), 2) &&
              t.right()->is_call(Builtin::add) && t.right().left()->is_call(Builtin::exp);
     },
     "1 - 2 / (exp(2a) + 1) is tanh(a), which is faster this way."},
    {[](Term t) { return !t.type().is_scalar() && is_polynomial(t, 3); },
     "Polynomials stand for exp, erf, tanh or GELU, since the backend vectorises only arithmetic."},
    {[](Term t) { return (t->op == Op::map || t->op == Op::join) && t.type().is_scalar(); },
     "Formulas on single numbers go into map or join, where Vespa's two engines agree on them."},
});

}  // namespace

Names Reasons::first_in(Id function) {
  Names reasons;
  const auto give = [&](std::string_view reason) {
    if (given_.insert(reason).second) reasons.emplace_back(reason);
  };
  const Term root(graph_, function);
  const Term body =
      root->op == Op::function && !cuts_.is_function[root->operand()] ? root.operand() : root;
  if (body->op == Op::branch && body.type().is_scalar()) give(enclosed_if);
  for (Ids pending = {function}; !pending.empty();) {
    const Term term = root.at(pending.back());
    pending.pop_back();
    for (const auto& [is_at, reason] : odd_forms) {
      if (!given_.contains(reason) && is_at(term)) give(reason);
    }
    std::ranges::copy_if(term->children, std::back_inserter(pending),
                         [&](Id child) { return !cuts_.is_function[child]; });
  }
  return reasons;
}

}  // namespace onnx2expr::expr

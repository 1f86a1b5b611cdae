#include <algorithm>

#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

/// Of a cellwise operation: the operand of which it is a function that never falls, for each cell
/// of the other operand, which is the same along `dimensions`.
std::optional<Term> rising_operand(Term term, const Names& dimensions, RewriteContext& context) {
  using enum Builtin;
  if (!term->is_cellwise()) return std::nullopt;
  const Term call = term->op == Op::map ? term.body() : term;
  if (call->op != Op::call || term->op == Op::join) return std::nullopt;
  const bool is_mirrored =
      (call->is_call(add) || call->is_call(multiply)) && term.left().type() != term.type();
  const Term operand = is_mirrored ? term.right() : term.left();
  const Term other = is_mirrored ? call.left() : call.right();
  if (operand.type() != term.type() || (term->op == Op::map && call.left() != term.argument()))
    return std::nullopt;
  const bool is_even =
      !other->open && std::ranges::none_of(dimensions, [&](const std::string& name) {
        return other.type().find(name) != nullptr;
      });
  bool rises = false;
  switch (call->builtin()) {
      // clang-format off
    case elu: case erf: case exp: case relu: case sigmoid: case tanh: rises = true; break;
    case add: case subtract: case max: case min: rises = is_even && context.range(other).is_finite(); break;
    case multiply: case divide: rises = is_even && context.range(other).is_finite() && context.range(other).low > 0; break;
    // clang-format on
    default: break;
  }
  return rises ? std::optional(operand) : std::nullopt;
}

/// `term` over another operand in place of `old`.
Term with_operand(Term term, Term old, Term operand) {
  Ids operands(term->operands().begin(), term->operands().end());
  std::ranges::replace(operands, old.id(), operand.id());
  return term.at(term->op == Op::call ? apply(term.graph(), term->builtin(), operands)
                                      : apply(term.graph(), term->body(), operands));
}

std::optional<Term> extreme_first(Term term, RewriteContext& context) {
  if (!term->is_reduce(Aggregator::max) && !term->is_reduce(Aggregator::min)) return std::nullopt;
  if (!term.operand().type().is_dense()) return std::nullopt;
  constexpr int max_steps = 8;
  const Names dimensions = reduced_by(term);
  const auto hoisted = [&](const auto& self, Term cells, int steps) -> Term {
    const auto operand = steps == 0 || context.is_shared(cells)
                             ? std::nullopt
                             : rising_operand(cells, dimensions, context);
    if (operand) return with_operand(cells, *operand, self(self, *operand, steps - 1));
    return term.at(reduce_over(term.graph(), cells.id(), term->aggregator(), dimensions));
  };
  return hoisted(hoisted, term.operand(), max_steps);
}

/// Also with an operation on each cell between them, such as the scale of attention.
std::optional<Term> views_as_one(Term term, RewriteContext& /*context*/) {
  const Term read = term->op == Op::generate ? term.body() : term;
  const auto may_be_view = [](Term each) {
    return each->op == Op::generate || each->op == Op::rename;
  };
  if (read->op != Op::peek && read->op != Op::rename) return std::nullopt;
  const Term source = read.operand();
  if (may_be_view(source) || source->op == Op::concat) return View::of(term).term();
  const bool is_between = source->is_cellwise() && may_be_view(source.left()) &&
                          !term.type().is_scalar() && source.left().type() == source.type() &&
                          (source.right() == source.left() || source.right()->op == Op::number);
  std::optional<View> view = is_between ? View::spelled_by(term) : std::nullopt;
  if (!view) return std::nullopt;
  view->source = source.left();
  return with_operand(source, source.left(), View::of(view->term()).term());
}

}  // namespace

Rules reading_rules() {
  return {{"extreme before rising functions", Changes::rounding, {Op::reduce}, extreme_first},
          {"views as one", Changes::nothing, {Op::generate, Op::rename, Op::peek}, views_as_one}};
}

}  // namespace onnx2expr::expr

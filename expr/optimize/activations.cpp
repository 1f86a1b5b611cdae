#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

/// By Horner's rule, with the highest power first.
Pattern polynomial(const Pattern& x, const std::vector<double>& coefficients) {
  Pattern sum = Pattern::number(coefficients[0]);
  for (const double coefficient : std::span(coefficients).subspan(1)) sum = x * sum + coefficient;
  return sum;
}

/// A minimax fit on [-4, 4], beyond which erf is 1 in float. Computed in float it is within 5e-7.
Pattern rational_erf(const Pattern& x) {
  return x *
         polynomial(x * x, {1.97482856e-06, 0.000288042616, 0.00400368092, 0.0534675829,
                            0.196249741, 1.12837898}) /
         polynomial(x * x,
                    {3.74809113e-05, 0.00121636928, 0.0154444899, 0.116476746, 0.507252963, 1});
}

/// The backend vectorises a reduction over the outermost dimension.
bool has_outer_room(Term t) {
  return !t.type().is_scalar() && t.type().is_dense() && t.type().names()[0] > scratch_dimension;
}

/// The tensor goes first, because the backend keeps a NaN only in the first cell that it reduces.
template <Aggregator aggregator>
Term bounded(Term t, Term bound) {
  Graph& graph = t.graph();
  const Id both =
      graph.concat(t.id(), graph.generate(t.type().decayed(), bound.id()), scratch_dimension);
  return t.at(graph.reduce(both, aggregator, {scratch_dimension}));
}

Term larger_multiple(Term t, Term factor) {
  const Type pair(t.type().decayed().cell(), {{scratch_dimension, 2}});
  const Term both = t * t.at(t.graph().literal(pair, {factor.id(), t.number(1).id()}));
  return t.at(t.graph().reduce(both.id(), Aggregator::max, {scratch_dimension}));
}

}  // namespace

Rules activation_rules() {
  using enum Changes;
  const Pattern t = Pattern::variable("t");
  const Pattern k = Pattern::variable("k", [](Term term) { return term->op == Op::number; });
  const Pattern a = Pattern::argument();
  const Pattern room = lift(has_outer_room, t);
  // A second use of a value costs a function, unless it has one anyway.
  const Pattern squares_pay = is_shared(t) && cell_count(t) >= 64;
  return {
      // In a lambda, double arithmetic keeps it accurate near 0.
      rule("tanh through exp", rounding, tanh(t), has_floats(t), map(t, 1 - 2 / (exp(a * 2) + 1))),
      rule("sigmoid through exp", rounding, sigmoid(t), has_floats(t) && cell_count(t) >= 32,
           map(exp(t * -1) + 1, 1 / a)),
      // It pays from about 50 cells, but is hard to read.
      rule("erf as a rational function", rounding, erf(t), has_floats(t) && cell_count(t) >= 1024,
           rational_erf(map(map(t, max(a, -4)), min(a, 4)))),
      rule("sum of squares as a dot product", rounding, reduce(map(t, a * a), Aggregator::sum),
           squares_pay, reduce(t * t, Aggregator::sum)),
      rule("mean of squares as a dot product", rounding, reduce(map(t, a * a), Aggregator::avg),
           squares_pay, reduce(t * t, Aggregator::sum) / cell_count(t)),
      rule("ReLU as a maximum", nan_in_container, relu(t), room,
           lift(bounded<Aggregator::max>, t, Pattern::number(0))),
      rule("lower bound as a maximum", nan_in_container, map(t, max(a, k)), room,
           lift(bounded<Aggregator::max>, t, k)),
      rule("upper bound as a minimum", nan_in_container, map(t, min(a, k)), room,
           lift(bounded<Aggregator::min>, t, k)),
      rule("leaky ReLU as a maximum", nan_in_container, map(t, branch(a < 0, a * k, a)),
           room && k > 0 && k < 1, lift(larger_multiple, t, k))};
}

}  // namespace onnx2expr::expr

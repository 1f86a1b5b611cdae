#include "expr/optimize/affine.h"
#include "expr/optimize/rule.h"
#include "expr/optimize/series.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

// A larger layer takes so long that the addition does not show.
constexpr std::int64_t max_weights_for_bias = 1 << 15;

/// A minimax fit on [-4, 4], beyond which erf is 1 in float. Computed in float it is within 5e-7.
Pattern rational_erf(const Pattern& x) {
  return x *
         polynomial(x * x, {1.97482856e-06, 0.000288042616, 0.00400368092, 0.0534675829,
                            0.196249741, 1.12837898}) /
         polynomial(x * x,
                    {3.74809113e-05, 0.00121636928, 0.0154444899, 0.116476746, 0.507252963, 1});
}

/// `relu(t + b)` is `max(t, -b) + b`, and the next layer's bias takes up the second `b`.
std::optional<Term> bias_through_relu(Term term, RewriteContext& context) {
  std::optional<AffineLayer> layer = AffineLayer::ending_at(term, context.walk());
  if (!layer || !layer->bias || layer->weights.type().size() > max_weights_for_bias)
    return std::nullopt;
  View input = View::of(layer->input);
  const Term relu = input.source;
  if (!relu->is_reduce(Aggregator::max) || relu.operand()->op != Op::concat) return std::nullopt;
  const Term sum = relu.operand().left();
  const std::optional<ConstantStep> step = ConstantStep::of(sum);
  if (!step || step->builtin != Builtin::add || step->base.type() != relu.type() ||
      relu != bounded<Aggregator::max>(sum, term.number(0)))
    return std::nullopt;
  const std::optional<View> shift = input.over(View::of(step->constant));
  if (!shift || shift->names() != Names{layer->dimension}) return std::nullopt;
  const Term lowest =
      context.named(relu.operand().right() - step->constant, label_of(step->constant) + "_negated");
  {
    const ScopedLabel label(term.graph(), term.graph().label(relu.id()));
    input.source = extreme_of<Aggregator::max>(step->base, lowest);
  }
  layer->input = input.term();
  layer->bias = sum_over(shift->term() * layer->weights, {layer->dimension}) + *layer->bias;
  return layer->term();
}

}  // namespace

Rules activation_rules() {
  using enum Changes;
  const Pattern t = Pattern::variable("t");
  const Pattern k = Pattern::variable("k", [](Term term) { return term->op == Op::number; });
  const Pattern a = Pattern::argument();
  const Pattern tanh_of_a = 1 - 2 / (exp(a * 2) + 1);
  const Pattern room = lift(has_outer_room, t);
  // A second use of a value costs a function, unless it has one anyway.
  const Pattern squares_pay = is_shared(t) && cell_count(t) >= 64;
  return {
      rule("tanh through exp", small_values, tanh(t), has_floats(t), map(t, tanh_of_a)),
      // In a lambda, double arithmetic keeps it accurate down to where tanh(a) is a.
      rule("tanh through exp, except near 0", rounding, tanh(t), has_floats(t),
           map(t, branch(a * a < 1e-8, a, tanh_of_a))),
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
           room && k > 0 && k < 1, lift(larger_multiple, t, k, Pattern::number(1))),
      {"bias of a ReLU in the next layer", constants, {Op::call}, bias_through_relu}};
}

}  // namespace onnx2expr::expr

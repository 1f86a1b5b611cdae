#include "expr/optimize/affine.h"

#include <algorithm>
#include <cmath>

#include "expr/eval/interpreter.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

Term infinity_to_nan(Term a) { return a * 0 + a; }

/// `base * scale + shift`
struct Chain {
  /// It ends at a value that has other users. Those of the last step will all get what replaces it.
  Chain(Term last, const Walk& walk) : base(last) {
    for (int i = 0; i < ConstantStep::max_in_chain && (i == 0 || !walk.is_shared(base)); ++i) {
      const std::optional<ConstantStep> step = ConstantStep::of(base);
      if (!step || step->base.type() != base.type()) break;
      if (!step->shifts())
        scale = binary(step->builtin, scale.value_or(last.number(1)), step->constant);
      else if (!shift && step->builtin == Builtin::add)
        shift = scaled(step->constant);
      else
        shift = binary(step->builtin, shift.value_or(last.number(0)), scaled(step->constant));
      base = step->base;
    }
  }

  Term scaled(Term term) const { return scale ? term * *scale : term; }

  Term base;
  std::optional<Term> scale;
  std::optional<Term> shift;
};

bool fits_in(std::optional<Term> part, Term whole) {
  return !part || Type::join(part->type(), whole.type()) == whole.type();
}

}  // namespace

std::optional<ConstantStep> ConstantStep::of(Term term) {
  if (term->op != Op::call || term->open || term->is_known || term->builtin() < Builtin::add ||
      term->builtin() > Builtin::divide)
    return std::nullopt;
  const bool commutes = term->is_call(Builtin::add) || term->is_call(Builtin::multiply);
  if (commutes && term.left()->is_known) return {{term.right(), term->builtin(), term.left()}};
  if (term.right()->is_known) return {{term.left(), term->builtin(), term.right()}};
  return std::nullopt;
}

std::optional<AffineLayer> AffineLayer::of(Term term) {
  if (!term->is_reduce(Aggregator::sum)) return std::nullopt;
  const std::optional<ConstantStep> product = ConstantStep::of(term.operand());
  if (!product || product->builtin != Builtin::multiply) return std::nullopt;
  const Names summed = term->names.empty() ? term.operand().type().names() : term->names;
  if (summed.size() != 1) return std::nullopt;
  AffineLayer layer{product->base, product->constant, summed[0]};
  if (layer.input->op == Op::map && layer.input.body() == infinity_to_nan(term.argument())) {
    layer.input = layer.input.operand();
    layer.reads_infinity_as_nan = true;
  }
  const Type& input = layer.input.type();
  const bool is_layer = input.is_dense() && input.cell() == layer.weights.type().cell() &&
                        input.find(summed[0]) != nullptr &&
                        layer.weights.type().find(summed[0]) != nullptr;
  return is_layer ? std::optional(layer) : std::nullopt;
}

std::optional<AffineLayer> AffineLayer::ending_at(Term term, const Walk& walk) {
  if (term->op != Op::call) return of(term);
  const Chain after(term, walk);
  std::optional<AffineLayer> layer = of(after.base);
  if (!layer || walk.is_shared(after.base) || !fits_in(after.scale, layer->weights))
    return std::nullopt;
  // A scalar result may go on in double, with a scale that is out of a float's range.
  if (after.scale && after.scale->type().is_scalar() &&
      !std::isnormal(store_in(layer->weights.type().cell(), value_of(*after.scale).cells[0])))
    return std::nullopt;
  layer->weights = after.scaled(layer->weights);
  layer->bias = after.shift;
  return layer;
}

std::optional<AffineLayer> AffineLayer::with_steps_before(const Walk& walk) const {
  if (walk.is_shared(input)) return *this;
  const Chain before(input, walk);
  if (!fits_in(before.scale, weights) || !fits_in(before.shift, weights)) return std::nullopt;
  AffineLayer layer = *this;
  layer.input = before.base;
  layer.weights = before.scaled(weights);
  if (!before.shift) return layer;
  const Term moved = sum_over(weights * *before.shift, {dimension});
  layer.bias = bias ? moved + *bias : moved;
  return layer;
}

Term AffineLayer::term() const {
  const Term read = reads_infinity_as_nan ? map(input, infinity_to_nan(input.argument())) : input;
  const Term sum = sum_over(read * weights, {dimension});
  return bias ? plus(sum, *bias) : sum;
}

}  // namespace onnx2expr::expr

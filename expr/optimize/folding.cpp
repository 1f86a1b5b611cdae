#include <algorithm>
#include <cmath>

#include "expr/eval/interpreter.h"
#include "expr/optimize/affine.h"
#include "expr/optimize/rule.h"

namespace onnx2expr::expr {
namespace {

constexpr std::int64_t max_merging_products = std::int64_t{1} << 30;

std::optional<Term> fold_after(Term term, RewriteContext& context) {
  const std::optional<AffineLayer> layer = AffineLayer::ending_at(term, context.walk());
  return layer ? std::optional(layer->term()) : std::nullopt;
}

std::optional<Term> fold_before(Term term, RewriteContext& context) {
  const std::optional<AffineLayer> layer = AffineLayer::ending_at(term, context.walk());
  const std::optional<AffineLayer> wider = layer ? layer->with_steps_before(context.walk()) : layer;
  return wider && wider->input != layer->input ? std::optional(wider->term()) : std::nullopt;
}

/// Whether any infinite input makes every output of two layers NaN. It does unless all the paths
/// from one input to one output have one sign, which only narrow layers make likely.
bool infinity_cancels(const AffineLayer& first, const AffineLayer& second) {
  const Term a = first.weights.argument();
  const Term sign = (a > 0) - (a < 0);
  const Tensor balances = value_of(
      AffineLayer{map(first.weights, sign), map(second.weights, sign), second.dimension}.term());
  const auto paths = static_cast<double>(first.weights.type().find(second.dimension)->size);
  return std::ranges::all_of(balances.cells, [&](double sum) {
    return std::abs(sum) < store_in(balances.type.cell(), paths);
  });
}

bool can_merge(const AffineLayer& first, const AffineLayer& second) {
  const Type outputs = second.weights.type().without({second.dimension});
  const auto in_input = [&](const std::string& name) {
    return first.input.type().find(name) != nullptr;
  };
  const auto in_weights = [&](const std::string& name) {
    return first.weights.type().find(name) != nullptr;
  };
  return in_weights(second.dimension) && !in_input(second.dimension) &&
         std::ranges::none_of(outputs.names(), in_input) &&
         std::ranges::none_of(outputs.names(), in_weights) &&
         first.weights.type().size() * outputs.size() <= max_merging_products;
}

std::optional<Term> merge_layers(Term term, RewriteContext& context) {
  std::optional<AffineLayer> second = AffineLayer::ending_at(term, context.walk());
  if (second) second = second->with_steps_before(context.walk());
  const std::optional<AffineLayer> first = second ? AffineLayer::of(second->input) : second;
  if (!first || context.is_shared(second->input) || !can_merge(*first, *second))
    return std::nullopt;
  const Term product =
      context.named(AffineLayer{first->weights, second->weights, second->dimension}.term(),
                    label_of(first->weights));
  // One layer would pass on an infinity that cancels between the two.
  const Term merged =
      AffineLayer{first->input, product, first->dimension, second->bias, true}.term();
  // The test takes long, so it is made only if merging will pay.
  const bool is_right = context.saving(term, merged) > 0 &&
                        (first->reads_infinity_as_nan || infinity_cancels(*first, *second));
  return is_right ? std::optional(merged) : std::nullopt;
}

}  // namespace

Rules folding_rules() {
  const std::vector ops = {Op::call, Op::reduce};
  return {{"two layers as one", Changes::constants, ops, merge_layers},
          {"scale and shift before a layer", Changes::constants, ops, fold_before},
          {"scale and shift after a layer", Changes::constants, {Op::call}, fold_after}};
}

}  // namespace onnx2expr::expr

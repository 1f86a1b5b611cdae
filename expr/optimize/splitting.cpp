#include "expr/optimize/splitting.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "expr/optimize/affine.h"
#include "expr/optimize/pieces.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

/// Pieces of one side and shape, which make one layer.
struct Share {
  std::vector<Term> inputs;
  std::vector<Term> weights;
};

/// Other sums keep their order, in which large values of the two sides may cancel.
bool is_sum_of_layers(Term term) {
  while (term->is_call(Builtin::add)) term = term.left();
  return !is_per_query(term) && AffineLayer::of(term);
}

}  // namespace

std::optional<Term> split_by_side(Term term, RewriteContext& context) {
  const std::optional<AffineLayer> layer =
      occasion_of(term) == Occasion::hit ? AffineLayer::of(term) : std::nullopt;
  if (!layer) return std::nullopt;
  const std::string& dimension = layer->dimension;
  const std::vector<Piece> pieces = pieces_by_side(layer->input, dimension, context);
  const auto kind = [&](const Piece& piece) {
    return std::pair(occasion_of(piece.cells), piece.cells.type().without({dimension}));
  };
  if (std::ranges::all_of(pieces, [&](const Piece& each) { return kind(each) == kind(pieces[0]); }))
    return std::nullopt;

  std::map<std::pair<Occasion, Type>, Share> shares;
  const View all_weights = View::of(layer->weights);
  for (const Piece& piece : pieces) {
    auto& [inputs, weights] = shares[kind(piece)];
    const Term rows = all_weights.selected(dimension, piece.rows).term();
    const Term own = piece.sign > 0 ? rows : rows * -1;
    const auto same = std::ranges::find(inputs, piece.cells);
    // An infinity would cancel between the two copies.
    if (same != inputs.end() && context.range(piece.cells).is_finite()) {
      weights[same - inputs.begin()] = weights[same - inputs.begin()] + own;
    } else {
      inputs.push_back(piece.cells);
      weights.push_back(own);
    }
  }
  std::map<Occasion, Term> sums;
  for (const auto& [key, share] : shares) {
    const std::string suffix = suffix_for(key.first);
    const ScopedLabel label(term.graph(), term.graph().current_label() + suffix);
    AffineLayer part = *layer;
    part.input = concat_all(share.inputs, dimension);
    part.weights =
        context.named(concat_all(share.weights, dimension), label_of(layer->weights) + suffix);
    const auto [sum, is_first] = sums.try_emplace(key.first, part.term());
    if (!is_first) sum->second = plus(sum->second, part.term());
  }
  std::optional<Term> total;
  for (const Term sum : std::views::values(sums)) total = total ? plus(*total, sum) : sum;
  return total;
}

Rules splitting_rules() {
  const Pattern layers = Pattern::variable("layers", is_sum_of_layers);
  const Pattern q = Pattern::variable("q", [](Term term) { return term->side() == Side::query; });
  const Pattern r = Pattern::variable("r", is_per_query);
  return {{"layer split by side", Changes::rounding, {Op::reduce}, split_by_side},
          rule("query terms added first", Changes::rounding, (layers + q) + r, Pattern::number(1),
               lift(plus, layers, lift(plus, q, r)))};
}

}  // namespace onnx2expr::expr

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "expr/optimize/product.h"
#include "expr/optimize/rule.h"
#include "expr/optimize/splitting.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

using Factors = std::vector<View>;

constexpr int max_steps_to_product = 6;
constexpr double max_cells_between = 1 << 18;
constexpr std::size_t max_pieces_of_vector = 4;

/// A product of which one operand comes from another product, as a sum of chains of factors that
/// are multiplied in the fastest order.
class Reassociation {
 public:
  Reassociation(Term term, RewriteContext& context)
      : term_(term), context_(context), kept_(term.type().names()) {
    for (int i = 9; inner_.empty() || term.operand().type().find(inner_) != nullptr; ++i)
      inner_ = fmt::format("{}{}", static_cast<char>('d' + (i / 10)), i % 10);
  }

  /// With `from` taken apart.
  std::optional<Term> run(const View& from, const View& other) {
    std::vector<Factors> chains;
    bool has_product = false;
    for (const auto& [piece, factor] : pieces(from, other)) {
      const auto expanded = has_product ? std::nullopt : expand(piece, max_steps_to_product);
      has_product |= expanded.has_value();
      for (Factors chain : expanded.value_or(std::vector<Factors>{{piece}})) {
        chain.push_back(factor);
        chains.push_back(std::move(chain));
      }
    }
    if (!has_product) return std::nullopt;
    std::optional<Term> total;
    for (const Factors& chain : chains) {
      const std::optional<Term> product = multiply(with_constants_merged(chain));
      if (!product) return std::nullopt;
      total = total ? plus(*total, *product) : product;
    }
    return total;
  }

 private:
  /// A dot product with a concatenation is a sum of dot products.
  std::vector<std::pair<View, View>> pieces(const View& from, const View& other) const {
    const Term whole = from.source;
    const bool is_vector = from.axes.size() == 1 && other.axes.size() == 1 &&
                           whole->op == Op::concat &&
                           from.axes.begin()->second == evenly_spaced(whole.type().size()) &&
                           whole.type().dimensions().size() == 1 && !context_.is_shared(whole);
    const std::vector<Term> all =
        is_vector ? pieces_of(whole, whole->names[0]) : std::vector<Term>();
    if (!is_vector || all.size() > max_pieces_of_vector) return {{from, other}};
    const std::string& axis = from.axes.begin()->first;
    std::vector<std::pair<View, View>> pairs;
    std::int64_t start = 0;
    for (const Term piece : all) {
      if (piece.type().is_scalar() || piece.type().cell() != whole.type().cell())
        return {{from, other}};
      pairs.emplace_back(View::of(piece).renamed({{whole->names[0], axis}}),
                         other.selected(axis, evenly_spaced(piece.type().size(), start)));
      start += piece.type().size();
    }
    return pairs;
  }

  /// Nothing unless it leads to a product that nothing else needs.
  std::optional<std::vector<Factors>> expand(const View& view, int steps) const {
    const Term term = view.source;
    if (steps == 0 || term->is_known || context_.is_shared(term)) return std::nullopt;
    if (const std::optional<Product> product = Product::of(term);
        product && product->summed.size() == 1) {
      const auto left = view.over(View::of(product->left).renamed({{product->summed[0], "#"}}));
      const auto right = view.over(View::of(product->right).renamed({{product->summed[0], "#"}}));
      if (!left || !right) return std::nullopt;
      return {{{left->renamed({{"#", inner_}}), right->renamed({{"#", inner_}})}}};
    }
    const bool divides = term->is_call(Builtin::divide) && term.right()->op == Op::number;
    if (!term->is_call(Builtin::add) && !term->is_call(Builtin::multiply) && !divides)
      return std::nullopt;
    const Term second = divides ? term.number(1 / term.right()->number()) : term.right();
    for (const auto& [main, rest] :
         {std::pair(term.left(), second), std::pair(second, term.left())}) {
      const bool keeps_cells =
          main.type().cell() == term.type().cell() &&
          (rest.type().is_scalar() || rest.type().cell() == term.type().cell());
      const auto own = keeps_cells && !main->is_known ? view.over(View::of(main)) : std::nullopt;
      auto chains = own ? expand(*own, steps - 1) : std::nullopt;
      const auto other = chains ? view.over(View::of(rest)) : std::nullopt;
      if (!other) continue;
      if (!term->is_call(Builtin::add)) {
        for (Factors& chain : *chains) chain.push_back(*other);
        return chains;
      }
      // A layer may be exact, and a value that is added at run time may cancel it.
      const auto is_computed = [](const View& factor) { return !factor.source->is_known; };
      if (!rest->is_known && std::ranges::count_if(chains->front(), is_computed) < 2) continue;
      chains->push_back({*other});
      return chains;
    }
    return std::nullopt;
  }

  /// Each constant goes into another that has all its axes.
  Factors with_constants_merged(Factors chain) const {
    for (std::size_t small = 0; small < chain.size(); ++small) {
      for (std::size_t large = 0; large < chain.size(); ++large) {
        if (small == large || !chain[small].source->is_known || !chain[large].source->is_known ||
            !std::ranges::includes(chain[large].names(), chain[small].names()))
          continue;
        const Factors pair = {chain[large], chain[small]};
        chain.erase(chain.begin() + static_cast<std::ptrdiff_t>(std::max(small, large)));
        chain.erase(chain.begin() + static_cast<std::ptrdiff_t>(std::min(small, large)));
        chain.push_back(contract(pair[0], pair[1], chain));
        return with_constants_merged(std::move(chain));
      }
    }
    return chain;
  }

  std::optional<Term> multiply(Factors chain) const {
    if (chain.size() == 1) return chain[0].term();
    if (chain.size() == 2) return contract(chain[0], chain[1], {}).term();
    if (chain.size() > 3) return std::nullopt;
    std::vector<Term> orders;
    for (int turn = 0; turn < 3; ++turn, std::ranges::rotate(chain, chain.begin() + 1)) {
      const View& last = chain[2];
      const bool is_as_it_was = chain[0].has(inner_) && chain[1].has(inner_);
      const auto is_needed = [&](const Dimension& each) {
        return last.has(each.name) || term_.type().find(each.name) != nullptr;
      };
      double cells = 1;
      for (const Type both = Type::join(chain[0].type(), chain[1].type());
           const Dimension& each : both.dimensions())
        cells *= is_needed(each) ? static_cast<double>(each.size) : 1;
      if (is_as_it_was || cells > max_cells_between) continue;
      orders.push_back(contract(contract(chain[0], chain[1], {chain[2]}), chain[2], {}).term());
    }
    return orders.empty() ? std::nullopt : std::optional(context_.fastest(term_, orders));
  }

  /// The sum of `a * b` over the axes that neither the result nor a later factor has.
  View contract(const View& a, const View& b, const Factors& later) const {
    Names summed = Type::join(a.type(), b.type()).names();
    std::erase_if(summed, [&](const std::string& name) {
      return std::ranges::count(kept_, name) > 0 ||
             std::ranges::any_of(later, [&](const View& factor) { return factor.has(name); });
    });
    std::vector<View> all = orientations(a, b, summed);
    std::vector<Term> terms;
    for (View& each : all) {
      if (const std::optional<Term> split = split_by_side(each.source, context_))
        each.source = context_.fastest(term_, {each.source, *split});
      terms.push_back(later.empty() ? each.term() : each.source);
    }
    return all[std::ranges::find(terms, context_.fastest(term_, terms)) - terms.begin()];
  }

  Term term_;
  RewriteContext& context_;
  Names kept_;
  std::string inner_;  ///< The axis that the inner product sums over.
};

std::optional<Term> reassociate(Term term, RewriteContext& context) {
  const std::optional<Product> product = Product::of(term);
  if (!product) return std::nullopt;
  std::vector<Term> candidates = {term};
  for (const auto& [from, other] :
       {std::pair(product->left, product->right), std::pair(product->right, product->left)}) {
    if (from->is_known || context.is_shared(from)) continue;
    const std::optional<Term> candidate =
        Reassociation(term, context).run(View::of(from), View::of(other));
    if (candidate && candidate->type() == term.type()) candidates.push_back(*candidate);
  }
  return context.fastest(term, candidates);
}

}  // namespace

Rules reassociation_rules() {
  return {{"products in the fastest order", Changes::infinities, {Op::reduce}, reassociate}};
}

}  // namespace onnx2expr::expr

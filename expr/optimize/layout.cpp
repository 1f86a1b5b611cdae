#include "expr/cost/steps.h"
#include "expr/optimize/product.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

constexpr std::int64_t min_products_to_reorient = 1024;
// Less is not worth the renames in the text.
constexpr double min_share_saved = 0.05;

/// A product, with the copies that it needs and the view or the reduction that reads it.
std::optional<Term> reorient(Term term, RewriteContext& context) {
  const bool reduces = term->op == Op::reduce && !Product::of(term);
  const Term cells = reduces ? term.operand() : term;
  const Term read = cells->op == Op::generate ? cells.body() : cells;
  const Term source = read->op == Op::peek || read->op == Op::rename ? read.operand() : read;
  const std::optional<Product> product = Product::of(source);
  if (!product || source.operand().type().size() < min_products_to_reorient) return std::nullopt;
  const Step step = step_of(term.graph(), source.id());
  const auto is_copy = [](Term each) {
    return step_of(each.graph(), each.id()).kernel == Kernel::table_copy;
  };
  const bool is_plain_layer = product->right->is_known && !is_copy(product->left) &&
                              !is_copy(cells) && !reduces && step.kernel == Kernel::matrix_matrix;
  if (step.kernel == Kernel::matrix_vector || is_plain_layer) return std::nullopt;

  const View view = View::of(cells);
  std::vector<Term> candidates = {term};
  for (const View& each :
       orientations(View::of(product->left), View::of(product->right), product->summed)) {
    const std::optional<View> moved = view.source == source ? view.over(each) : std::nullopt;
    if (!moved || moved->type() != cells.type()) continue;
    candidates.push_back(reduces ? reduce_view(*moved, term->aggregator(), reduced_by(term))
                                 : moved->term());
  }
  const Term best = context.fastest(term, candidates);
  const bool is_worth_it =
      context.saving(term, best) > min_share_saved * step.nanoseconds * context.share(term);
  return is_worth_it ? std::optional(best) : std::nullopt;
}

std::optional<Term> reduce_as_stored(Term term, RewriteContext& /*context*/) {
  if (!term.operand().type().is_dense() ||
      step_of(term.graph(), term->operand()).kernel != Kernel::table_copy)
    return std::nullopt;
  return reduce_view(View::of(term.operand()), term->aggregator(), reduced_by(term));
}

}  // namespace

Rules layout_rules() {
  return {{"fastest orientation of a product",
           Changes::nothing,
           {Op::reduce, Op::generate, Op::rename},
           reorient},
          {"reduction before transposition", Changes::nothing, {Op::reduce}, reduce_as_stored}};
}

}  // namespace onnx2expr::expr

#include <algorithm>

#include "expr/optimize/product.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// More would be hard to read.
constexpr std::int64_t max_taps = 16;

/// The loader spells a convolution as one product with a matrix of overlapping windows, which the
/// backend copies cell by cell. The part of all windows under one tap of the kernel is contiguous,
/// so a product for each tap needs no copy.
std::optional<Term> sum_over_taps(Term term, RewriteContext& context) {
  const std::optional<Product> product = Product::of(term);
  if (!product || product->summed.size() != 1) return std::nullopt;
  const bool has_weights_first = product->left->is_known;
  const View kernel = View::of(has_weights_first ? product->left : product->right);
  const View windows = View::of(has_weights_first ? product->right : product->left);
  const std::string& inner = product->summed[0];
  Names others = windows.names();
  std::erase(others, inner);
  if (!kernel.source->is_known || others.size() != 1 || windows.size(others[0]) < 2)
    return std::nullopt;

  const Positions& offsets = windows.axes.at(inner);
  const std::int64_t stride = windows.axes.at(others[0])[1];
  const std::int64_t width = std::ssize(offsets);
  if (stride <= 0 || width <= stride || width % stride != 0 || width > stride * max_taps)
    return std::nullopt;
  Positions as_stored = evenly_spaced(width);
  std::ranges::sort(as_stored, {}, [&](std::int64_t position) { return offsets[position]; });

  // Each way to orient the products has its own sum, with the same axes for every tap.
  std::vector<View> sums;
  for (auto first = as_stored.begin(); first != as_stored.end(); first += stride) {
    const Positions tap(first, first + stride);
    const std::vector<View> ways =
        orientations(windows.selected(inner, tap), kernel.selected(inner, tap), {inner});
    for (std::size_t way = 0; way < sums.size(); ++way)
      sums[way].source = sums[way].source + ways[way].source;
    if (sums.empty()) sums = ways;
  }
  std::vector<Term> candidates;
  for (const View& sum : sums) candidates.push_back(sum.term());
  return context.fastest(term, candidates);
}

}  // namespace

Rules convolution_rules() {
  return {
      {"convolution as a product for each tap", Changes::rounding, {Op::reduce}, sum_over_taps}};
}

}  // namespace onnx2expr::expr

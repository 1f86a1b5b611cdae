#pragma once

#include "expr/syntax/view.h"

namespace onnx2expr::expr {

/// `reduce(left * right, sum, summed...)` of dense tensors of one cell type, which both have all
/// that is summed.
struct Product {
  static std::optional<Product> of(Term term);

  Term left;
  Term right;
  Names summed;
};

/// The ways to compute the sum of `a * b` over some axes by the backend's kernels. They differ in
/// how the operands and the result are stored.
std::vector<View> orientations(View a, View b, const Names& summed);

/// The same in the order in which the cells are stored, which saves a copy.
Term reduce_view(const View& view, Aggregator aggregator, const Names& axes);

}  // namespace onnx2expr::expr

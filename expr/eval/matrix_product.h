#pragma once

#include <array>

#include "expr/base/positions.h"
#include "expr/ir/term.h"
#include "expr/values/tensor.h"

namespace onnx2expr::expr {

/// `reduce(left * right, sum, ...)` of dense floats in any layout, as a batch of matrix products.
class MatrixProduct {
 public:
  static bool takes(Term term);

  /// An operand that is given here is arranged only once, and must be the same in every call.
  MatrixProduct(Term term, const Tensor* left, const Tensor* right);

  std::vector<double> of(const Tensor& left, const Tensor& right) const;

 private:
  struct Operand {
    Positions offsets;  ///< Of its cells as row-major matrices, unless they are fixed.
    std::vector<float> fixed = {};
  };

  static std::vector<float> arranged(const Tensor& tensor, const Positions& offsets);

  std::int64_t rows_;
  std::int64_t inner_;
  std::int64_t columns_;
  std::array<Operand, 2> operands_;
  Positions result_;
};

}  // namespace onnx2expr::expr

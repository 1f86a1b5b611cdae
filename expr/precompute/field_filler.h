#pragma once

#include <optional>

#include "expr/eval/evaluator.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {

/// Computes what documents store. Any thread may use it.
class FieldFiller {
 public:
  /// `precomputation` must outlive it.
  explicit FieldFiller(const Precomputation& precomputation);

  /// The field, from the value of each attribute. Nothing if it cannot be relied on: if it is not
  /// finite, or if a change that the checksum could miss would show in it.
  std::optional<Tensor> fill(const Values& attributes) const;

 private:
  Tensor compute(Values attributes) const;
  bool withstands(Values attributes, const Tensor& field, double change) const;

  const Precomputation& precomputation_;
  Evaluator bindings_;
  Evaluator values_;
};

}  // namespace onnx2expr::expr

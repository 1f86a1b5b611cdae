#pragma once

#include <memory>

#include "expr/eval/evaluator.h"

namespace onnx2expr::expr {

/// Runs a program for very many rows. It prepares the copies and the matrix products, which it
/// does in float, and leaves the rest to the interpreter. Any thread may use it.
class FastEvaluator {
 public:
  /// Throws Error.
  explicit FastEvaluator(const Program& program);
  FastEvaluator(const FastEvaluator&) = delete;
  FastEvaluator& operator=(const FastEvaluator&) = delete;
  ~FastEvaluator();

  /// The outputs by their names, given the features that they need.
  Values run(const Values& features) const;

 private:
  class Plan;
  std::unique_ptr<const Plan> plan_;
};

}  // namespace onnx2expr::expr

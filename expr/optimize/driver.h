#pragma once

#include "expr/cost/estimate.h"
#include "expr/optimize/rule.h"

namespace onnx2expr::expr {

struct Optimized {
  Ids roots;
  std::vector<RuleSaving> savings = {};
  /// Whether the result loses NaN in the container.
  bool is_backend_only = false;
};

/// Applies `rules` until none fires. A proposal is taken if it is faster by the cost model, keeps
/// the type, the digits and whatever feeds a step function, and does not nest too deeply.
Optimized rewrite(Graph& graph, Optimized state, const Rules& rules);

}  // namespace onnx2expr::expr

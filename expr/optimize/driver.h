#pragma once

#include "expr/cost/estimate.h"
#include "expr/optimize/rule.h"

namespace onnx2expr::expr {

struct Optimized {
  Ids roots;
  std::vector<RuleSaving> savings = {};
  /// Of the rules that the budget for constants did not allow.
  std::optional<MissedSaving> missed = {};
  /// Whether the container would get some of it wrong, if it were asked for all.
  bool is_backend_only = false;
  // As in ServedForests.
  bool misses_fast_forest = false;
  double nanoseconds_as_imported = 0;
};

/// Applies the rules of each stage until none fires. A proposal is taken if it is faster by the
/// cost model, keeps the type, the digits and whatever feeds a step function, does not nest too
/// deeply, and is worth the constants that it adds.
Optimized rewrite(Graph& graph, const Ids& roots, const std::vector<Rules>& stages,
                  const Target& target);

}  // namespace onnx2expr::expr

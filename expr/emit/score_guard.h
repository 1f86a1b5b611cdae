#pragma once

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// The scalar `score`, with `invalid_score` in the place of NaN and the infinities. After the first
/// phase, Vespa may sort NaN first, and one minus infinity turns the other hits' scores into NaN.
Id guarded_score(Graph& graph, Id score);

/// The guarded score. If the container computes it, it also reads something from the backend, since
/// the global phase skips a hit that has no match feature.
Id as_ranked(Graph& graph, Id score);

}  // namespace onnx2expr::expr

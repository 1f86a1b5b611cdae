#pragma once

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// For each node, whether its last bit can reach an Op::exact marker. Past a sum it cannot be
/// said to, because no two engines add in the same order.
std::vector<bool> find_exact(const Graph& graph, std::span<const Id> roots);

/// Removes the Op::either and Op::exact markers.
///
/// Vespa computes scalars in double and has no half-precision arithmetic, so it carries more
/// digits than the model. That is harmless until a comparison or a cast turns the last digit into
/// a different answer. Only the values that feed such a step take their slower, rounded form.
void settle_rounding(Graph& graph, Ids& roots);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/forests/odds.h"

/// Other trees for the same sum, over the same features and sets, that suit the fast forest. It
/// spends time on every test that a row fails, wherever in a tree that is.
namespace onnx2expr::expr {

/// A symmetric tree has twice as many splits on each level as on the one above. So the test whose
/// sides are the most uneven goes to the bottom.
Forest with_levels_reordered(Forest forest, const Odds& odds);

/// Cuts each larger tree into a sum of trees with at most that many leaves. A subtree leaves a zero
/// behind, and goes under the tests that lead to it. Nothing if a tree is too deep for that.
std::optional<Forest> cut_to_size(Forest forest, int max_leaves);

}  // namespace onnx2expr::expr

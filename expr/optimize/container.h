#pragma once

#include "expr/ir/walk.h"
#include "expr/optimize/driver.h"

/// Faults of the container's evaluator that no single spelling avoids. Each gives new roots.
namespace onnx2expr::expr {

/// Puts arithmetic on a forest's score or on an `if` in a lambda, if that value has other users.
///
/// The container computes `f * 2` or `exp(f)` in place, in the value that it keeps for the function
/// `f`, when that value is a plain double. It holds all other scalars as tensors.
Ids protect_shared_doubles(Walk walk);

/// Replaces the forms that the container gets wrong, wherever it may compute them.
Optimized for_container(Graph& graph, Optimized optimized, const Target& target);

}  // namespace onnx2expr::expr

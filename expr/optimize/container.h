#pragma once

#include "expr/ir/walk.h"

/// Faults of the container's evaluator that no single spelling avoids. Each gives new roots.
namespace onnx2expr::expr {

/// Puts arithmetic on a forest's score or on an `if` in a lambda, if that value has other users.
///
/// The container computes `f * 2` or `exp(f)` in place, in the value that it keeps for the function
/// `f`, when that value is a plain double. It holds all other scalars as tensors.
Ids protect_shared_doubles(Walk walk);

/// The container's `erf` of NaN never returns.
Ids keep_nan_from_erf(Walk walk);

}  // namespace onnx2expr::expr

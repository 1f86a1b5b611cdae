#pragma once

#include <functional>

#include "importer/builder/value.h"

/// Operations on each cell, with numpy's broadcasting. They fold when every operand is constant.
namespace onnx2expr::importer {

using UnaryFormula = std::function<Scalar(const Scalar&)>;
using BinaryFormula = std::function<Scalar(const Scalar&, const Scalar&)>;

/// The formula computes in double, and its result must be a value of `dtype` but for rounding.
Value map(const Value& x, DType dtype, const UnaryFormula& formula);
Value join(const Value& x, const Value& y, DType dtype, const BinaryFormula& formula);

inline Value map(const Value& x, const UnaryFormula& formula) { return map(x, x.dtype(), formula); }
Value map(const Value& x, Builtin builtin);

/// Marks a value whose last bit matters, because a step function is about to read it.
Value exact(const Value& x);

/// Notes that Vespa holds `x` with more digits than its type has; see expr::settle_rounding().
Value loosely_rounded(const Value& x);

/// Strings as their hashes, which is how they can be compared. Other values stay as they are.
Value hashed(const Value& x);

}  // namespace onnx2expr::importer

#pragma once

#include "importer/builder/value.h"

namespace onnx2expr::importer {

/// The sum over `axes` of `x * y`, which have one rank and broadcast. The axes stay, with size 1.
///
/// It is emitted as a plain matrix product over one dimension, with any batch dimensions in front,
/// since only that reaches the backend's BLAS kernels.
Value contract(const Value& x, const Value& y, const Axes& axes);

/// numpy's matmul.
Value matmul(const Value& x, const Value& y);

}  // namespace onnx2expr::importer

#pragma once

#include "expr/ir/walk.h"

namespace onnx2expr::expr {

/// The nanoseconds that a replacement saves each time that it runs.
double saving_of(const Difference& difference);

}  // namespace onnx2expr::expr

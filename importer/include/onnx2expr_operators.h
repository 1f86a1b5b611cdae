#pragma once

/// What it takes to add an operator of one's own through Options::add_operators.

// IWYU pragma: begin_exports
#include "expr/base/error.h"
#include "importer/graph/operator.h"
// IWYU pragma: end_exports

namespace onnx2expr {

using importer::DType;
using importer::Node;
using importer::Registry;
using importer::Scalar;
using importer::Value;

}  // namespace onnx2expr

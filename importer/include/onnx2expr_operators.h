#pragma once

/// What it takes to add an operator of one's own through Options::add_operators.

// IWYU pragma: begin_exports
#include "expr/base/failure.h"
#include "importer/builder/builder.h"
#include "importer/graph/node.h"
#include "importer/graph/registry.h"
// IWYU pragma: end_exports

namespace onnx2expr {

namespace importer {
using onnx2expr::Failure;
using onnx2expr::invalid;
using onnx2expr::Obstacles;
using onnx2expr::past_limit;
using onnx2expr::real_names;
using onnx2expr::report_for;
using onnx2expr::unsupported;
using onnx2expr::wrong_usage;
}  // namespace importer

using importer::DType;
using importer::Node;
using importer::Registry;
using importer::Scalar;
using importer::Value;

}  // namespace onnx2expr

#pragma once

/// The whole public API. See docs/library.md.

// IWYU pragma: begin_exports
#include "expr/error.h"
#include "expr/write/writers.h"
#include "importer/convert.h"
#include "importer/evaluate.h"
#include "importer/inspect.h"
#include "importer/package.h"
#include "importer/verify.h"
// IWYU pragma: end_exports

namespace onnx2expr {

using expr::Program;
using expr::write_expressions;
using expr::write_json;
using expr::write_model;
using expr::write_profile;

}  // namespace onnx2expr

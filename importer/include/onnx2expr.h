#pragma once

/// The whole public API. See docs/library.md.

// IWYU pragma: begin_exports
#include "expr/base/error.h"
#include "expr/emit/writers.h"
#include "importer/api/convert.h"
#include "importer/api/evaluate.h"
#include "importer/api/feed.h"
#include "importer/api/inspect.h"
#include "importer/api/migrate.h"
#include "importer/api/package.h"
#include "importer/api/verify.h"
// IWYU pragma: end_exports

namespace onnx2expr {

using expr::Program;
using expr::write_expressions;
using expr::write_json;
using expr::write_model;
using expr::write_profile;

}  // namespace onnx2expr

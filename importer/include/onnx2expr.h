#pragma once

/// The whole public API. See docs/library.md.

// IWYU pragma: begin_exports
#include "expr/base/error.h"
#include "expr/emit/writers.h"
#include "importer/compile/convert.h"
#include "importer/feed/feed.h"
#include "importer/migrate/migrate.h"
#include "importer/package/package.h"
#include "importer/project/build.h"
#include "importer/report/reports.h"
#include "importer/verify/verify.h"
// IWYU pragma: end_exports

namespace onnx2expr {

using expr::Program;
using expr::write_expressions;
using expr::write_json;
using expr::write_model;
using expr::write_profile;

}  // namespace onnx2expr

#pragma once

#include "importer/compile/interface.h"
#include "importer/onnx/model.h"
#include "importer/request/options.h"
#include "importer/rows/rows.h"

namespace onnx2expr::importer {

/// Every input of the model, and each of its outputs, or of the program's if those are others.
/// The result
/// points into `program`. Throws Error.
Columns columns_of(const model::Model& model, const Options& options, const expr::Program& program,
                   const Interface& interface);

}  // namespace onnx2expr::importer

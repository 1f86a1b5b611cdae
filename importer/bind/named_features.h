#pragma once

#include "importer/graph/context.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

/// The options, with the inputs that they leave open bound by their names: to the rank feature, the
/// attribute or the function that is called so. See docs/boosters.md. Throws Error.
Options with_bindings_by_name(const model::Model& model, const std::string& name, Options options,
                              Remarks& remarks);

}  // namespace onnx2expr::importer

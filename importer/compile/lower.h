#pragma once

#include "importer/compile/outputs.h"

namespace onnx2expr::importer {

/// A model as nodes of the context's graph, before it is optimised.
struct Lowered {
  LoweredInputs inputs;
  Outputs outputs;
};

/// Throws Error.
Lowered lower(Context& context, const Bindings& bindings, const Options& options);

}  // namespace onnx2expr::importer

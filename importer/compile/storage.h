#pragma once

#include "expr/precompute/precompute.h"
#include "importer/bind/inputs.h"

namespace onnx2expr::importer {

/// What `--precompute` makes of optimised roots. It remarks on the outcome. Throws Error.
expr::Storage plan_storage(Context& context, Inputs& inputs, const Options& options,
                           const expr::Ids& lowered, const expr::Optimized& whole,
                           const expr::Target& target);

/// Makes the program one that reads the field, by the function `guard`.
void add_precomputation(expr::Program& program, expr::Precomputation precomputation,
                        const std::string& guard);

}  // namespace onnx2expr::importer

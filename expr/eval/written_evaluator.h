#pragma once

#include "expr/eval/evaluator.h"

namespace onnx2expr::expr {

/// Like evaluate(), but for an expression as it stands in a schema, with composites such as `sum`
/// and `softmax`. With `has_all_functions` it takes `abs` and the others that the backend lacks.
/// Throws Error.
Tensor evaluate_written(std::string_view expression, const Values& values,
                        bool has_all_functions = false);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/eval/evaluator.h"

namespace onnx2expr::expr {

/// Like evaluate(), but for an expression as it stands in a schema, with composites such as `sum`
/// and `softmax`. Throws Error.
Tensor evaluate_written(std::string_view expression, const Values& values);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// Everything in a program's text that is valid in the backend, yet is changed by deployment or
/// misread by the container, each with its function. The check reads the text, and shares no code
/// with the forms that it checks. Throws Error.
std::vector<std::string> portability_hazards(const Program& program);

}  // namespace onnx2expr::expr

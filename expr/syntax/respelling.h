#pragma once

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// A user's expression in the forms that give, in both engines, what the backend makes of it.
/// Functions in it stay as they are. Throws Error.
Term respelled(Term written);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/syntax/environment.h"

namespace onnx2expr::expr {

/// Checks the types of a written expression, and builds it from primitives. A form that the graph
/// has no node for, such as a literal with two mapped dimensions, becomes a reference of the right
/// type, named after its text. Throws Error, and whatever `environment` throws.
MaybeId lower(Graph& graph, const Written& expression, Environment& environment,
              const Arguments& parameters = {});

}  // namespace onnx2expr::expr

#pragma once

#include "expr/syntax/environment.h"

namespace onnx2expr::expr {

/// Checks the types of an expression as `engine` does, and builds it from primitives. Operators
/// always have the backend's precedence, since deployment passes them on as they stand.
///
/// For deployment, a form that the graph has no node for, such as a literal with two mapped
/// dimensions, becomes a reference of the right type, named after its text. Throws Error.
MaybeId lower(Graph& graph, const Ast& expression, Environment& environment,
              Engine engine = Engine::deployment, const Arguments& parameters = {});

}  // namespace onnx2expr::expr

#pragma once

#include "expr/syntax/environment.h"

namespace onnx2expr::expr {

/// A label without any quotes around it.
std::string unquoted(std::string_view label);

/// The node for a literal whose operands are `cells`, and whose dimensions are written in
/// `order`. Nothing if it has several mapped dimensions, or one and a cell that is computed.
/// Throws Error.
MaybeId literal_of(Graph& graph, const Ast& literal, const Type& type, const Names& order,
                   const Ids& cells);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/syntax/names.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// The functions by which a profile passes a number, or the cells of a small tensor, from the
/// backend to a global phase; see expr/syntax/division.h. They take their names from `names`.
std::vector<Relay> relays_for(const Function& function, NameTable& names);

}  // namespace onnx2expr::expr

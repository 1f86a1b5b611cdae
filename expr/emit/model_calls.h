#pragma once

#include <string_view>
#include <vector>

#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// Whether a tensor input of a `.model` file can have this name.
bool can_name_model_input(std::string_view name);

/// The program's functions as a `.model` file needs them.
///
/// There, every function takes all tensor inputs as its arguments, and cannot be evaluated unless
/// it reads them all. Vespa also types each function before it knows the others, taking them for
/// scalars. So a call passes the inputs on, and is multiplied by ones of its own type.
std::vector<Function> functions_for_model_file(const Program& program);

}  // namespace onnx2expr::expr

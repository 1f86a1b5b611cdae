#pragma once

#include <string>

#include "apps/cli/arguments.h"

namespace onnx2expr::cli {

/// The end of a command's help.
std::string examples_of(Command command);

}  // namespace onnx2expr::cli

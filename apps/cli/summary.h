#pragma once

#include "apps/cli/json_text.h"
#include "onnx2expr.h"

namespace onnx2expr::cli {

/// What converting and building have done, for a person and for a program.
std::string summary_text(const Build& build);
Json summary_json(const Build& build);

}  // namespace onnx2expr::cli

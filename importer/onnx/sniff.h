#pragma once

#include <optional>
#include <string_view>

#include "expr/base/error.h"

namespace onnx2expr::importer {

/// What a file is, if its first bytes show it to be something that people mistake for a model.
std::optional<Error> recognize_mistake(std::string_view head);

/// Whether a file that starts with these bytes is in ONNX's text format.
bool looks_like_text_model(std::string_view head);

}  // namespace onnx2expr::importer

#pragma once

#include <string_view>
#include "importer/boosters/booster.h"

namespace onnx2expr::importer {

/// Whether a file that starts so is for read_booster(), and not for ONNX's parsers.
bool looks_like_booster(std::string_view head);

/// Tells the library and the format by the content. Throws Error.
Booster read_booster(std::string_view bytes);

}  // namespace onnx2expr::importer

#pragma once

#include <functional>

#include <nlohmann/json_fwd.hpp>

#include "importer/rows/lines.h"

namespace onnx2expr::importer {

/// Calls `take` with each JSON value and the number of its first line. A value may have a line of
/// its own or be indented over several. `NaN` and `Infinity`, as Python writes them, become
/// strings. Throws Error, which names the line.
void read_json_values(Lines& lines,
                      const std::function<void(const nlohmann::json&, std::int64_t)>& take);

}  // namespace onnx2expr::importer

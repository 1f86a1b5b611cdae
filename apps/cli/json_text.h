#pragma once

#include <cmath>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"

namespace onnx2expr::cli {

using Json = nlohmann::ordered_json;

/// Names from a model need not be valid UTF-8.
inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline Json json_number(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

inline Json to_json(const Diagnostic& diagnostic) {
  std::string message = diagnostic.message_with_line();
  for (const std::string& line : diagnostic.details) message += "\n  " + line;
  return {{"severity", to_string(diagnostic.severity)},
          {"message", message},
          {"hint", diagnostic.hint},
          {"node", diagnostic.node},
          {"op_type", diagnostic.op_type},
          {"opset", diagnostic.opset},
          {"line", diagnostic.line}};
}

}  // namespace onnx2expr::cli

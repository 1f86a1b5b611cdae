#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "importer/data/array.h"

/// Tensors as a JSON number, string or nested array. Both functions throw Error.
namespace onnx2expr::importer {

/// A float may also be null, which is NaN, or one of "NaN", "Infinity" and "-Infinity".
Array json_to_tensor(const nlohmann::json& value, DType dtype);
Array parse_json_tensor(std::string_view text, DType dtype);

}  // namespace onnx2expr::importer

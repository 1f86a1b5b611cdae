#pragma once

#include <nlohmann/json_fwd.hpp>

#include "expr/values/tensor.h"

namespace onnx2expr::importer {

/// A feature's value in a query response, in any of Vespa's formats. If it names a type, that must
/// be `type` but for its cells, its dimensions' names and dimensions of size 1. Throws Error.
expr::Tensor read_served_tensor(const nlohmann::json& value, const expr::Type& type);

/// Such as "1.5" or "-Infinity". Throws Error.
double number_in_text(std::string_view text);

}  // namespace onnx2expr::importer

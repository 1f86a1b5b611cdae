#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "expr/base/limits.h"
#include "importer/boosters/training.h"
#include "importer/onnx/model.h"

/// Each function throws Error, with a message that does not name the file.
namespace onnx2expr::importer {

/// Reads a model in ONNX's binary or text format, or a booster's own file.
model::Model load_model(const std::filesystem::path& file, const Limits& limits,
                        const Training& training = {});

/// External data is read from `folder`, and is refused if that is empty.
model::Model parse_model(std::string_view bytes, const std::filesystem::path& folder,
                         const Limits& limits, const Training& training = {});

/// Reads a `.pb` file that holds one tensor.
Array load_tensor(const std::filesystem::path& file, const Limits& limits = {});

/// What load_tensor() reads.
std::string serialize_tensor(const Array& array);

}  // namespace onnx2expr::importer

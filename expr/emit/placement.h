#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace onnx2expr::expr {

enum class ConstantFormat : std::uint8_t { json, binary };

/// The absolute paths around a package. No written file shows more of them than lies under `home`.
struct Surroundings {
  std::filesystem::path home = {};
  std::filesystem::path package = {};
  std::filesystem::path project = {};  ///< Its file, if the model is in one.
};

/// Where a program is written. By default that is no package.
struct Placement {
  Surroundings surroundings = {};
  std::string schema = {};
  ConstantFormat constants = ConstantFormat::json;
};

}  // namespace onnx2expr::expr

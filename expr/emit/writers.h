#pragma once

#include <filesystem>
#include <map>
#include <ostream>
#include <string>

#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// `automatic` is JSON for a small constant, and Vespa's binary format for a large one.
enum class ConstantFormat : std::uint8_t { json, binary, automatic };

/// The absolute paths around a package. No written file shows more of them than lies under `home`.
struct Surroundings {
  std::filesystem::path home = {};
  std::filesystem::path package = {};
  std::filesystem::path project = {};  ///< Its file, if the model is in one.
};

/// For each constant that is stored in a file, the file's path as Vespa is to read it.
using ConstantFiles = std::map<std::string, std::string>;

/// Where a program is written. By default that is no package, and all constants are inline.
struct Placement {
  Surroundings surroundings = {};
  std::string schema = {};
  ConstantFormat constants = ConstantFormat::automatic;
  ConstantFiles files = {};
};

void write_profile(std::ostream& out, const Program& program, const Placement& placement = {});

/// A stateless `.model` file, for the container.
void write_model(std::ostream& out, const Program& program, const Placement& placement = {});

/// The JSON object that docs/json.md describes.
void write_json(std::ostream& out, const Program& program, const Placement& placement = {});

/// Only the expressions, as one `name = expression` line for each function.
void write_expressions(std::ostream& out, const Program& program);

}  // namespace onnx2expr::expr

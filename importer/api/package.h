#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "expr/application/schema.h"
#include "expr/base/diagnostic.h"
#include "expr/emit/package_files.h"

/// Reading and writing Vespa application packages. Each function throws Error.
namespace onnx2expr {

using expr::ConstantFormat;

/// Where in an application package a model goes.
struct Destination {
  std::filesystem::path root;
  /// Empty for a stateless model.
  std::string schema = {};
  ConstantFormat constants = ConstantFormat::json;
  /// Whether to replace a profile that onnx2expr did not write.
  bool force = false;
};

/// What the schema, those that it inherits, and their profiles declare.
expr::Schema read_schema(const std::filesystem::path& root, const std::string& name);

/// Adds the model to the package, and removes the files of its earlier conversions. Whatever
/// happens on the way, the package holds the old model or the new one. Returns the files' paths in
/// it.
std::vector<std::string> write_package(const expr::Program& program,
                                       const Destination& destination);

/// The bytes of all the files that write_package() writes.
std::int64_t package_size(const expr::Program& program, const Destination& destination);

struct StaleFile {
  std::string path;
  std::string state;  ///< "is missing", "differs" or "is left over".
};

/// The files that write_package() would change.
std::vector<StaleFile> check_package(const expr::Program& program, const Destination& destination);

}  // namespace onnx2expr

#pragma once

#include <set>

#include "expr/application/change.h"
#include "importer/package/package.h"

namespace onnx2expr {

/// A package as it is while a project is converted. Nothing is written. Its members throw Error.
class PackageDraft {
 public:
  explicit PackageDraft(const std::filesystem::path& root);

  /// Empties the earlier output of a model that is yet to be converted.
  void forget(const std::string& schema, const std::string& name);
  /// The programs must outlive the draft.
  void add(std::span<const PackagedModel> models);

  /// An empty name stands for the only schema.
  Schema schema(const std::string& name);
  /// Whether the program inherits a profile of its own that is still empty.
  bool inherits_forgotten(const expr::Program& program, const std::string& schema);

 private:
  std::filesystem::path root_;
  expr::Change change_;
  std::set<std::string> forgotten_;
};

}  // namespace onnx2expr

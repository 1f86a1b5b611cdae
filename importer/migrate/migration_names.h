#pragma once

#include <set>

#include "expr/application/application.h"

namespace onnx2expr::importer {

/// Names for the profiles that a migration writes, and for their functions to start with.
class MigrationNames {
 public:
  explicit MigrationNames(const expr::Application& application) : application_(application) {}

  /// `wanted` made valid, with a suffix if it names a profile or starts a name of the user's. So no
  /// function of a retrained model can meet one of theirs either.
  std::string claim(const std::string& wanted, const expr::SchemaModel& schema);

 private:
  bool is_free(const std::string& name, const expr::SchemaModel& schema) const;

  const expr::Application& application_;
  std::set<std::pair<std::string, const expr::SchemaModel*>> claimed_;
};

}  // namespace onnx2expr::importer

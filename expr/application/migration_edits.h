#pragma once

#include "expr/application/edit.h"
#include "expr/application/edit_record.h"
#include "expr/application/onnx_uses.h"

/// The edits by which a migration takes a model from Vespa's own features, and their inverses.
namespace onnx2expr::expr {

/// The name that the copies of a migrated model have in common. Empty for any other model.
std::string migration_of(const Profile& ours);

/// Edits for one model, with their records.
class MigrationEdits {
 public:
  MigrationEdits(std::string model, Edits& edits);

  void remove_block(const Definition& block);
  void replace_use(const OnnxUse& use, const std::string& function);
  /// Adds a function to a profile of the user's.
  void add_function(const Profile& profile, const std::string& name, const std::string& expression);

  /// The first copy keeps all records, and the others only the one that names the migration.
  std::vector<std::string> records_for(std::size_t copy) const;

 private:
  Edits& edits_;
  EditRecords records_;
};

/// The two steps that undo them. The second needs the application as the first has left it.

/// A function that the user has changed stays.
void remove_added_functions(const Application& application, const Profile& ours, Edits& edits);
/// An expression that has gained a call of the model stays.
void restore_block_and_uses(const Application& application, const Profile& ours, Edits& edits);

}  // namespace onnx2expr::expr

#pragma once

#include <nlohmann/json.hpp>

#include "importer/rows/by_name.h"
#include "importer/rows/rows.h"

/// Rows that give fields and query inputs in their own form, as a feed has them.
namespace onnx2expr::importer {

class FieldReader {
 public:
  /// `columns` must outlive it.
  explicit FieldReader(const Columns& columns);

  /// Null if there is none.
  const Column* input(const std::string& name) const { return inputs_[name]; }

  /// Adds the features of the field that `name` stands for: `attribute(f)`, `f` alone, any other
  /// feature, or an input that is bound to it. Null is a field that is not set. Returns whether
  /// there are any. Throws Error.
  bool add(const std::string& name, const nlohmann::json& value, Row& row) const;

 private:
  ByName<Column> inputs_;
  /// By their names and by those of their fields, with whether it is the latter.
  std::multimap<std::string, std::pair<const expr::Feature*, bool>> features_;
};

/// Whether a value under an input's name is its field, and not its cells.
bool is_field_of(const Column& input, const nlohmann::json& value);
/// Whether the row has all the features that an input reads.
bool has_fields_of(const Column& input, const Row& row);

}  // namespace onnx2expr::importer

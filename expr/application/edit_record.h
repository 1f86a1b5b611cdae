#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr/application/profile.h"

namespace onnx2expr::expr {

/// What a model's profile remembers of one edit of the user's files, so that it can be undone. It
/// is one line of the header, such as
///
///     # Edited: setting | key=expression | now=ctr_rank_score | phase=second-phase |
///     was=bm25(title)
///
/// Packages keep these lines, so the kinds and the names of their fields never change.
struct EditRecord {
  bool has(const std::string& field) const { return fields.contains(field); }
  /// Empty if there is no such field.
  std::string operator[](const std::string& field) const;
  /// 0 if there is no such field.
  std::size_t number(const std::string& field) const;
  /// The line without its mark.
  std::string to_string() const;
  bool operator==(const EditRecord& other) const {
    return kind == other.kind && fields == other.fields;
  }

  std::string kind;
  std::map<std::string, std::string> fields = {};
  std::string_view text = {};  ///< Where it stands in a profile's file, if it was read from one.
};

using EditRecords = std::vector<EditRecord>;

EditRecords records_of(const Profile& ours);
/// Those of one kind, in all the models that a profile is or inherits.
EditRecords records_above(const Profile& profile, std::string_view kind);
std::vector<std::string> lines_of(const EditRecords& records);

/// Adds a record, unless it is there already.
void add_record(EditRecords& records, EditRecord record);

}  // namespace onnx2expr::expr

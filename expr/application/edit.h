#pragma once

#include "expr/application/sources.h"

namespace onnx2expr::expr {

/// From the end of a profile's name, or of a list's keyword, to the end of its last parent.
std::string_view inheritance_of(const Statement& statement);

/// Changes to one file, in its own indentation and line ends. All other bytes stay.
class Edit {
 public:
  struct Replacement {
    std::string_view span;
    std::string text;
  };

  explicit Edit(const SourceFile& file);

  /// `span` is part of the file's text, and overlaps no other that is replaced.
  void replace(std::string_view span, std::string text);
  /// Replaces the list after `inherits` in a profile or a list of features, or adds or removes it.
  void set_parents(const Statement& statement, const std::vector<std::string>& parents);
  /// Adds lines at the end of a block. A tab at the start of one stands for a level of indentation.
  void append(const Statement& block, const std::vector<std::string>& lines);
  /// Removes a statement as append() wrote it.
  void remove(const Statement& statement);
  /// The same, with the comment line before it.
  void remove_with_comment(const Statement& statement);
  /// What takes a block out, with the lines that it has to itself. Its comments stay.
  Replacement removal_of(const Statement& block) const;

  /// Text that was kept from an earlier state of the file, whose line ends Git may have changed.
  std::string with_own_line_ends(std::string kept) const;

  std::string result() const;
  /// Puts the result in the place of the file, if anything has changed.
  void apply(Sources& sources) const;

 private:
  /// The white space that starts the line of `at`.
  std::string_view indentation(std::string_view at) const;

  const SourceFile& file_;
  std::string line_end_;
  std::vector<Replacement> replacements_;
};

/// Changes to several files.
class Edits {
 public:
  Edit& of(const SourceFile& file) { return edits_.try_emplace(&file, file).first->second; }
  bool empty() const { return edits_.empty(); }
  /// Puts the results in the place of the files, and starts afresh.
  void apply(Sources& sources);

 private:
  std::map<const SourceFile*, Edit> edits_;
};

}  // namespace onnx2expr::expr

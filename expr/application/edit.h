#pragma once

#include "expr/application/sources.h"

namespace onnx2expr::expr {

/// Changes to one file, in its own indentation and line ends. All other bytes stay.
class Edit {
 public:
  explicit Edit(const SourceFile& file);

  /// `span` is part of the file's text, and overlaps no other that is replaced.
  void replace(std::string_view span, std::string text);
  /// Replaces the list after `inherits` in a profile or a list of features, or adds or removes it.
  void set_parents(const Statement& statement, const std::vector<std::string>& parents);
  /// Adds lines at the end of a block. A tab at the start of one stands for a level of indentation.
  void append(const Statement& block, const std::vector<std::string>& lines);
  /// Removes a statement with the comment line before it, as append() wrote them.
  void remove_with_comment(const Statement& statement);
  /// Removes a block with the lines that it has to itself. Its comments stay.
  void remove_block(const Statement& block);

  /// Puts the result in the place of the file, if anything has changed.
  void apply(Sources& sources) const;

 private:
  /// The white space that starts the line of `at`.
  std::string_view indentation(std::string_view at) const;

  const SourceFile& file_;
  std::string line_end_;
  std::vector<std::pair<std::string_view, std::string>> replacements_;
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

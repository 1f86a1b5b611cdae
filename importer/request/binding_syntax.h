#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "expr/syntax/program.h"

namespace onnx2expr::importer {

/// What `--bind INPUT=...` says.
struct Binding {
  using Form = expr::Wiring::Form;

  Form form = Form::cells;
  std::vector<expr::InputSource> sources;

  std::string to_string() const;
};

/// An array or a weighted set that is an attribute.
struct Collection {
  /// Nothing for any other type.
  static std::optional<Collection> of_type(std::string_view type);

  bool holds_text() const { return element == "string" || element == "uri"; }
  bool holds_labels() const {
    return holds_text() || element == "byte" || element == "int" || element == "long";
  }
  bool operator==(const Collection&) const = default;

  bool is_set = false;
  std::string element;
};

// These throw Error. No feature that they return can break out of its place in a profile.

Binding parse_binding(std::string_view text);
/// One rank feature, or an expression.
expr::InputSource parse_source(std::string_view text);
expr::FeatureRef parse_feature(std::string_view text);
/// One source a line. Blank lines, comments and trailing commas are ignored.
std::vector<expr::InputSource> parse_feature_lines(std::string_view text);
/// Returns the feature as a profile must spell it, if a model may read it.
expr::FeatureRef checked(expr::FeatureRef feature);

}  // namespace onnx2expr::importer

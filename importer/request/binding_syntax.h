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
  expr::Names sources;  ///< Rank features, as Vespa prints them, or expressions.

  std::string to_string() const;
};

/// These throw Error. No feature that they return can break out of its place in a profile.
Binding parse_binding(std::string_view text);
std::string parse_feature(std::string_view text);
/// One source a line. Blank lines, comments and trailing commas are ignored.
expr::Names parse_feature_lines(std::string_view text);

/// Whether a source is one rank feature or function, and not an expression.
bool is_feature(std::string_view source);
/// The rank features and functions that a source names, and perhaps some of its dimensions.
expr::Names features_in(const std::string& source);

}  // namespace onnx2expr::importer

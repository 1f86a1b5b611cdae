#pragma once

#include <ostream>
#include <string>
#include <string_view>

namespace onnx2expr::expr {

/// Breaks a one-line expression into indented lines that show its structure. Every line, the
/// first included, starts with at least `indent` spaces and ends with a newline.
std::string wrap_expression(std::string_view expression, std::size_t indent);

/// The same for a sum of trees: one tree a line, however long.
void write_forest(std::ostream& out, std::string_view expression, std::size_t indent);

/// `text` as `#` comment lines, with everything removed that could end the comment early.
std::string wrap_comment(std::string_view text, std::size_t indent);

}  // namespace onnx2expr::expr

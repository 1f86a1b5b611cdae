#include "expr/base/diagnostic.h"

#include <algorithm>

#include <fmt/format.h>

namespace onnx2expr {
namespace {

/// Names come from the model, and must not be able to move a terminal's cursor or forge a line.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return (c >= 0 && c < ' ') || c == '\x7f'; }, '?');
  return text;
}

std::string describe(const std::string& file, const std::vector<Diagnostic>& diagnostics) {
  std::string text = file.empty() ? "" : printable(file) + ": ";
  if (diagnostics.size() == 1) return text + diagnostics[0].to_string();
  const auto is_about_node = [](const Diagnostic& entry) { return !entry.op_type.empty(); };
  text += fmt::format(
      "{} {}", diagnostics.size(),
      std::ranges::all_of(diagnostics, is_about_node) ? "nodes cannot be converted" : "problems");
  for (const Diagnostic& diagnostic : diagnostics) text += "\n  " + diagnostic.to_string("    ");
  return text;
}

}  // namespace

std::string_view to_string(Severity severity) {
  return severity == Severity::error ? "error" : severity == Severity::warning ? "warning" : "note";
}

std::string Diagnostic::to_string(const std::string& indent) const {
  std::string text;
  if (!node.empty()) text = fmt::format("'{}'{}", node, op_type.empty() ? ": " : " ");
  if (!op_type.empty()) text += fmt::format("({}, opset {}): ", op_type, opset);
  text = printable(text + message);
  for (const std::string& line : details) text += fmt::format("\n{}{}", indent, printable(line));
  return hint.empty() ? text : fmt::format("{}\n{}hint: {}", text, indent, printable(hint));
}

Error::Error(Fault fault, std::string file, std::vector<Diagnostic> diagnostics)
    : std::runtime_error(describe(file, diagnostics)),
      fault_(fault),
      file_(std::move(file)),
      diagnostics_(std::move(diagnostics)) {}

Error::Error(Fault fault, std::string file, std::string message, std::string hint)
    : Error(fault, std::move(file), {{.message = std::move(message), .hint = std::move(hint)}}) {}

}  // namespace onnx2expr

#include "importer/interface/binding_syntax.h"

#include <algorithm>

#include "expr/base/error.h"
#include "expr/base/failure.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/syntax/names.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::importer {
namespace {

std::vector<std::string> parse_list(std::string_view text) {
  std::vector<std::string> features;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : ',';
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c != ',' || (depth > 0 && i < text.size())) continue;
    features.push_back(parse_feature(text.substr(start, i - start)));
    start = i + 1;
  }
  return features;
}

std::optional<std::string_view> inside(std::string_view text, std::string_view open, char close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return std::nullopt;
  return text.substr(open.size(), text.size() - open.size() - 1);
}

}  // namespace

std::string Binding::to_string() const {
  switch (form) {
    case Form::row: return fmt::format("[{}]", fmt::join(features, ", "));
    case Form::unpacked: return fmt::format("unpack_bits({})", features[0]);
    case Form::present: return fmt::format("present({})", features[0]);
    default: return features[0];
  }
}

std::string parse_feature(std::string_view text) {
  text = expr::trimmed(text);
  const auto is_safe = [](char c) {
    return c >= ' ' && c <= '~' && std::string_view("{}#\\'").find(c) == std::string_view::npos;
  };
  try {
    expr::Scanner scanner(text);
    const std::string name = scanner.identifier();
    std::string feature = name + scanner.feature_suffix();
    scanner.expect_end();
    // A function may have the name of a keyword, and random(...) is also a rank feature.
    const bool is_call = expr::is_keyword(name) && feature != name && name != "random";
    const bool is_literal = name == "true" || name == "false" || name == "tensor";
    if (name == "rankingExpression")
      throw wrong_usage("'{}' is not needed: bind the function by its name alone", text);
    if (std::ranges::all_of(text, is_safe) && expr::is_identifier(name) && !is_call && !is_literal)
      return feature;
  } catch (const expr::Error& error) {
    throw wrong_usage("'{}' is not a rank feature: {}", text, error.what())
        .with_hint("to bind an expression, put it in a function and bind the function's name");
  }
  throw wrong_usage("'{}' is not a rank feature, such as attribute(price) or bm25(title)", text);
}

std::vector<std::string> parse_feature_lines(std::string_view text) {
  std::vector<std::string> features;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    line = expr::trimmed(line.substr(0, line.find('#')));
    if (line.ends_with(',')) line.remove_suffix(1);
    if (line.empty()) continue;
    try {
      features.push_back(parse_feature(line));
    } catch (const Failure& failure) {
      throw failure.within(fmt::format("line {}", number));
    }
  }
  return features;
}

Binding parse_binding(std::string_view text) {
  text = expr::trimmed(text);
  if (text.starts_with('@')) {
    try {
      return {Binding::Form::row, parse_feature_lines(read_text(text.substr(1)))};
    } catch (const Failure& failure) {
      throw failure.within(text.substr(1));
    }
  }
  if (const auto list = inside(text, "[", ']')) return {Binding::Form::row, parse_list(*list)};
  if (const auto packed = inside(text, "unpack_bits(", ')')) {
    return {Binding::Form::unpacked, {parse_feature(*packed)}};
  }
  if (const auto rows = inside(text, "present(", ')'))
    return {Binding::Form::present, {parse_feature(*rows)}};
  return {Binding::Form::feature, {parse_feature(text)}};
}

}  // namespace onnx2expr::importer

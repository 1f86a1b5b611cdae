#include "importer/request/binding_syntax.h"

#include <algorithm>

#include <fmt/ranges.h>
#include <optional>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/syntax/composites.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/names.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::importer {
namespace {

/// The first `wanted` that stands in no string and, unless `at_any_depth`, in no brackets.
std::size_t find_outside(std::string_view text, char wanted, bool at_any_depth) {
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      i += c == '\\' ? 1 : 0;
      if (c == quote) quote = 0;
    } else if (c == wanted && (depth <= 0 || at_any_depth)) {
      return i;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
    }
  }
  return text.size();
}

/// Nothing if the text is not one feature.
std::optional<std::string> as_feature(std::string_view text) {
  try {
    expr::Scanner scanner(text);
    const std::string name = scanner.identifier();
    const std::string feature = name + scanner.feature_suffix();
    // A function may have the name of a keyword, and random(...) is also a rank feature.
    const bool is_call = expr::is_keyword(name) && feature != name && name != "random";
    const bool is_literal = name == "true" || name == "false" || name == "tensor";
    return scanner.at_end() && expr::is_identifier(name) && !is_call && !is_literal
               ? std::optional(feature)
               : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Takes down the names in an expression, and knows no types.
class NameCollector final : public expr::Environment {
 public:
  bool is_function(std::string_view /*name*/, std::size_t arity) override { return arity == 0; }
  expr::MaybeId call(std::string_view function,
                     std::vector<expr::Argument> /*arguments*/) override {
    return feature({std::string(function)});
  }
  expr::MaybeId feature(const expr::Reference& reference) override {
    names.push_back(parse_feature(reference.to_string()));
    return std::nullopt;
  }
  void backend_rejects(std::string /*reason*/) override {}

  expr::Names names;
};

std::string parse_source(std::string_view text) {
  text = expr::trimmed(text);
  if (as_feature(text)) return parse_feature(text);
  features_in(std::string(text));
  return std::string(text);
}

expr::Names parse_list(std::string_view text) {
  expr::Names sources;
  for (std::size_t end = 0; end < text.size(); text.remove_prefix(end + 1), end = 0) {
    end = find_outside(text, ',', false);
    sources.push_back(parse_source(text.substr(0, end)));
    if (end == text.size()) return sources;
  }
  throw wrong_usage("a cell of the row is empty");
}

constexpr std::pair<Binding::Form, std::string_view> wrappers[] = {
    {Binding::Form::unpacked, "unpack_bits"},
    {Binding::Form::present, "present"},
    {Binding::Form::labels, "labels"}};

}  // namespace

std::string Binding::to_string() const {
  for (const auto& [wrapped, name] : wrappers) {
    if (form == wrapped) return fmt::format("{}({})", name, sources[0]);
  }
  return form == Form::row ? fmt::format("[{}]", fmt::join(sources, ", ")) : sources[0];
}

std::string parse_feature(std::string_view text) {
  text = expr::trimmed(text);
  const auto is_safe = [](char c) {
    return c >= ' ' && c <= '~' && std::string_view("{}#\\'").find(c) == std::string_view::npos;
  };
  const std::optional<std::string> feature = as_feature(text);
  if (!feature || !std::ranges::all_of(text, is_safe))
    throw wrong_usage("'{}' is not a rank feature, such as attribute(price) or bm25(title)", text);
  if (feature->starts_with("rankingExpression("))
    throw wrong_usage("'{}' is not needed: bind the function by its name alone", text);
  return *feature;
}

bool is_feature(std::string_view source) { return as_feature(source).has_value(); }

expr::Names features_in(const std::string& source) {
  if (is_feature(source)) return {source};
  try {
    expr::Graph graph;
    NameCollector collector;
    lower(graph, expr::parse_written(source), collector);
    return std::move(collector.names);
  } catch (const Error& error) {
    if (error.cause() != Cause::expression) throw;
    throw wrong_usage("'{}' is not a rank feature or a ranking expression: {}", source,
                      error.message());
  }
}

expr::Names parse_feature_lines(std::string_view text) {
  expr::Names sources;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    line = expr::trimmed(line.substr(0, find_outside(line, '#', true)));
    if (line.ends_with(',')) line.remove_suffix(1);
    if (line.empty()) continue;
    try {
      sources.push_back(parse_source(line));
    } catch (const Error& error) {
      throw error.at_line(number);
    }
  }
  return sources;
}

Binding parse_binding(std::string_view text) {
  text = expr::trimmed(text);
  if (text.starts_with('@')) {
    try {
      return {Binding::Form::row, parse_feature_lines(read_text(text.substr(1)))};
    } catch (const Error& error) {
      throw error.within(text.substr(1));
    }
  }
  if (text.starts_with('[') && text.ends_with(']'))
    return {Binding::Form::row, parse_list(text.substr(1, text.size() - 2))};
  for (const auto& [form, name] : wrappers) {
    if (!text.starts_with(std::string(name) + '(')) continue;
    const std::string_view inner = text.substr(name.size() + 1);
    const std::size_t end =
        std::min(find_outside(inner, ')', false), find_outside(inner, ',', false));
    // A function of the user's may be called labels.
    const bool is_field =
        form != Binding::Form::labels || inner.find('(') != std::string_view::npos;
    if (end + 1 == inner.size() && is_field) return {form, {parse_source(inner.substr(0, end))}};
  }
  return {Binding::Form::cells, {parse_source(text)}};
}

}  // namespace onnx2expr::importer

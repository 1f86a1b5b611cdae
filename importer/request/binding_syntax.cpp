#include "importer/request/binding_syntax.h"

#include <algorithm>

#include <fmt/ranges.h>
#include <charconv>
#include <optional>
#include <ranges>

#include "expr/application/fields.h"
#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parser.h"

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

/// Lists the names in an expression, and knows no types.
class NameCollector final : public expr::Environment {
 public:
  expr::MaybeId feature(const expr::FeatureRef& reference) override {
    names.push_back(checked(reference));
    return std::nullopt;
  }
  // Every bare name may be a function's, also the second argument of `max`.
  bool is_function(std::string_view /*name*/, std::size_t arity) override { return arity == 0; }
  expr::MaybeId call(std::string_view function,
                     const std::vector<expr::Argument>& /*arguments*/) override {
    return feature({std::string(function)});
  }

  std::vector<expr::FeatureRef> names;
};

/// Deployment reads a bare key as an expression and prints it again, which turns `007` into `7`.
expr::FeatureRef as_key(const expr::FeatureRef& written) {
  const std::string key = written.to_string();
  std::int64_t number = 0;
  std::from_chars(key.data(), key.data() + key.size(), number);
  const bool survives =
      key.starts_with('"') || expr::is_identifier(key) || key == std::to_string(number);
  return survives ? written : expr::FeatureRef::of_text('"' + key + '"');
}

Error not_a_feature(std::string_view text) {
  return wrong_usage("'{}' is not a rank feature, such as attribute(price) or bm25(title)", text);
}

std::vector<expr::InputSource> parse_list(std::string_view text) {
  std::vector<expr::InputSource> sources;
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

std::optional<Collection> Collection::of_type(std::string_view type) {
  const std::string_view form = expr::trimmed(type.substr(0, type.find('<')));
  if (form != "array" && form != "weightedset") return std::nullopt;
  return Collection{form == "weightedset", std::string(expr::type_argument(type))};
}

std::string Binding::to_string() const {
  for (const auto& [wrapped, name] : wrappers) {
    if (form == wrapped) return fmt::format("{}({})", name, sources[0].text);
  }
  if (form != Form::row) return sources[0].text;
  return fmt::format("[{}]",
                     fmt::join(sources | std::views::transform(&expr::InputSource::text), ", "));
}

expr::FeatureRef checked(expr::FeatureRef feature) {
  const auto is_safe = [](char c) {
    return c >= ' ' && c <= '~' && std::string_view("{}#\\'").find(c) == std::string_view::npos;
  };
  const std::string text = feature.to_string();
  const bool is_operation =
      !feature.is_bare() && expr::is_keyword(feature.name) && feature.name != "random";
  if (!expr::is_identifier(feature.name) || is_operation || !std::ranges::all_of(text, is_safe))
    throw not_a_feature(text);
  if (&feature.unwrapped() != &feature)
    throw wrong_usage("'{}' is not needed: bind the function by its name alone", text);
  if (feature.kind() == expr::FeatureRef::Kind::attribute && feature.arguments.size() == 2)
    feature.arguments[1] = as_key(feature.arguments[1]);
  return feature;
}

expr::FeatureRef parse_feature(std::string_view text) {
  const std::optional<expr::FeatureRef> feature = expr::as_feature(text);
  if (!feature) throw not_a_feature(expr::trimmed(text));
  return checked(*feature);
}

expr::InputSource parse_source(std::string_view text) {
  text = expr::trimmed(text);
  if (const std::optional<expr::FeatureRef> feature = expr::as_feature(text))
    return {checked(*feature)};
  try {
    expr::Graph graph;
    NameCollector collector;
    lower(graph, expr::parse(text), collector);
    return {expr::FeatureRef::of_text(std::string(text)), std::move(collector.names)};
  } catch (const Error& error) {
    if (error.cause() != Cause::expression) throw;
    throw wrong_usage("'{}' is not a rank feature or a ranking expression: {}", text,
                      error.message());
  }
}

std::vector<expr::InputSource> parse_feature_lines(std::string_view text) {
  std::vector<expr::InputSource> sources;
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

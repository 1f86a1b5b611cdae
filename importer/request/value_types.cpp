#include "importer/request/value_types.h"

#include <charconv>
#include <map>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/names.h"
#include "expr/syntax/scanner.h"
#include "importer/boosters/formats.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// The text of a string or a number. A list of one such value counts as that value.
std::string single_text(const json& value, std::string_view wanted) {
  const json& only = value.is_array() && value.size() == 1 ? value[0] : value;
  if (!only.is_string() && !only.is_number()) reject_value(value, wanted);
  return text_of(only);
}

/// Nothing unless all of `text` is one number.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  Number number = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

template <typename Number>
Setting as_number(const Number& number) {
  const std::string text = fmt::to_string(number);
  return {.text = text, .toml = text};
}

Setting as_text(const std::string& text) { return {text}; }

std::string path_from(const fs::path& folder, const std::string& path) {
  return path.empty() ? path : (folder / path).string();
}

/// A text for which `is_valid` holds. An empty one leaves the option unset.
TextType checked_text(std::string name, const char* wanted, bool (*is_valid)(const std::string&)) {
  const auto read = [=](const json& value, const fs::path& /*folder*/) {
    std::string text = single_text(value, wanted);
    if (!text.empty() && !is_valid(text)) reject_value(value, wanted);
    return text;
  };
  return {std::move(name), "str", read, as_text};
}

}  // namespace

std::string text_of(const json& value) {
  return value.is_string() ? value.get<std::string>()
                           : value.dump(-1, ' ', false, json::error_handler_t::replace);
}

void reject_value(const json& value, std::string_view wanted) {
  const char* quote = value.is_string() ? "'" : "";
  throw wrong_usage("{0}{1:.200}{0} is not {2}", quote, text_of(value), wanted);
}

bool read_flag(const json& value) {
  const std::string text = text_of(value);
  if (text != "true" && text != "false" && text != "1" && text != "0")
    reject_value(value, "true or false");
  return text == "true" || text == "1";
}

TextType text_type(std::string name) {
  return checked_text(std::move(name), "a text", [](const std::string& /*text*/) { return true; });
}

TextType path_type(std::string name) {
  return {std::move(name), "PathLike",
          [](const json& value, const fs::path& folder) {
            return path_from(folder, single_text(value, "a path"));
          },
          [](const std::string& path) { return Setting{"", path}; }};
}

TextType identifier_type() {
  return checked_text("NAME", "a name: a letter followed by letters, digits and underscores",
                      [](const std::string& text) { return expr::is_identifier(text); });
}

TextType profile_name_type() {
  return checked_text("PROFILE", "a profile's name", [](const std::string& text) {
    std::string plain = 'p' + text;
    std::ranges::replace_if(plain, [](char c) { return c == '-' || c == '.'; }, '_');
    return expr::is_identifier(plain);
  });
}

TextType binding_type() {
  const auto read = [](const json& value, const fs::path& folder) {
    constexpr std::string_view wanted = "a rank feature, an expression or a list of those";
    std::vector<std::string> cells;
    for (const json& cell : value.is_array() ? value : json::array({value}))
      cells.push_back(single_text(cell, wanted));
    std::string text = value.is_array() ? fmt::format("[{}]", fmt::join(cells, ", ")) : cells[0];
    if (text.starts_with('@')) return '@' + path_from(folder, text.substr(1));
    parse_binding(text);
    return text;
  };
  const auto spell = [](const std::string& text) {
    return text.starts_with('@') ? Setting{"@", text.substr(1)} : Setting{text};
  };
  return {"SOURCE", "str | Sequence[str]", read, spell};
}

TextType vespa_type() {
  return checked_text("TYPE", "a type such as double, string, array<int> or tensor<float>(x[8])",
                      [](const std::string& text) {
                        try {
                          if (text != "string" && !Collection::of_type(text))
                            expr::parse_type(text);
                          return true;
                        } catch (const Error&) {
                          return false;
                        }
                      });
}

TextType missing_type() {
  const auto read = [](const json& value, const fs::path& /*folder*/) {
    const bool is_nan = value.is_number() && std::isnan(value.get<double>());
    std::string text = is_nan ? "nan" : expr::lower_case(text_of(value));
    if (!number_in(text) && text != "nan" && text != "absent" && text != "inf" && text != "-inf")
      reject_value(value, "a number, nan or absent");
    return text;
  };
  return {"VALUE", "float | str", read, as_text};
}

TextType label_type() {
  const auto read = [](const json& value, const fs::path& /*folder*/) {
    if (value.is_structured() || value.is_null()) reject_value(value, "a text, a number or a bool");
    return json_label(value);
  };
  return {"LABEL", "str", read, as_text};
}

TextType default_type() {
  const auto read = [](const json& value, const fs::path& /*folder*/) {
    if (value.is_object()) reject_value(value, "a number, a text or a list of numbers");
    return text_of(value);
  };
  return {"VALUE", "Any", read, as_text};
}

TextType constant_type() {
  const auto read = [](const json& value, const fs::path& folder) {
    if (text_of(value).ends_with(".pb")) return path_from(folder, text_of(value));
    return value.dump(-1, ' ', false, json::error_handler_t::replace);
  };
  const auto spell = [](const std::string& text) {
    return text.ends_with(".pb") ? Setting{"", text} : Setting{text};
  };
  return {"VALUE", "Any", read, spell, true};
}

ValueType<std::int64_t> integer_type(std::int64_t least, std::int64_t most) {
  const auto read = [=](const json& value, const fs::path& /*folder*/) {
    const std::string wanted = most < INT32_MAX
                                   ? fmt::format("a whole number from {} to {}", least, most)
                                   : fmt::format("a whole number of at least {}", least);
    const std::optional<std::int64_t> number = number_in<std::int64_t>(single_text(value, wanted));
    if (!number || *number < least || *number > most) reject_value(value, wanted);
    return *number;
  };
  return {"N", "int", read, as_number<std::int64_t>};
}

ValueType<std::int64_t> bytes_type() {
  const auto read = [](const json& value, const fs::path& /*folder*/) {
    constexpr std::string_view wanted = "a number of bytes, such as 4096 or 64MB";
    static const std::map<std::string, std::int64_t, std::less<>> units = {{"", 1},
                                                                           {"k", 1000},
                                                                           {"m", 1000'000},
                                                                           {"g", 1000'000'000},
                                                                           {"t", 1000'000'000'000},
                                                                           {"ki", 1LL << 10},
                                                                           {"mi", 1LL << 20},
                                                                           {"gi", 1LL << 30},
                                                                           {"ti", 1LL << 40}};
    std::string text = expr::lower_case(single_text(value, wanted));
    if (text.ends_with('b')) text.pop_back();
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto count = number_in<std::int64_t>(std::string_view(text).substr(0, digits));
    const auto unit = units.find(expr::trimmed(std::string_view(text).substr(digits)));
    if (!count || unit == units.end() || *count > INT64_MAX / unit->second)
      reject_value(value, wanted);
    return *count * unit->second;
  };
  return {"BYTES", "int | str", read, as_number<std::int64_t>};
}

ValueType<double> amount_type(std::string name) {
  const auto read = [](const json& value, const fs::path& /*folder*/) {
    constexpr std::string_view wanted = "a number of at least 0";
    const std::optional<double> number = number_in<double>(single_text(value, wanted));
    if (!number || !(*number >= 0)) reject_value(value, wanted);
    return *number;
  };
  return {std::move(name), "float", read, as_number<double>};
}

ValueType<std::vector<std::int64_t>> shape_type() {
  using Sizes = std::vector<std::int64_t>;
  const auto read = [](const json& value, const fs::path& /*folder*/) {
    constexpr std::string_view wanted = "a shape such as 1x12";
    std::vector<std::string> parts;
    for (const json& part : value.is_array() ? value : json::array({value}))
      parts.push_back(single_text(part, wanted));
    const std::string text = fmt::to_string(fmt::join(parts, "x"));
    Sizes sizes;
    for (std::size_t start = 0; !text.empty() && start <= text.size();) {
      const std::size_t end = std::min(text.find_first_of("x,", start), text.size());
      const auto size = number_in<std::int64_t>(std::string_view(text).substr(start, end - start));
      if (size.value_or(-1) < 0) reject_value(value, wanted);
      sizes.push_back(*size);
      start = end + 1;
    }
    return sizes;
  };
  const auto spell = [](const Sizes& sizes) {
    return Setting{.text = fmt::to_string(fmt::join(sizes, "x")),
                   .toml = fmt::format("[{}]", fmt::join(sizes, ", "))};
  };
  return {"1x12", "Sequence[int]", read, spell};
}

ValueType<std::int64_t> choice_type(std::vector<std::string> names) {
  const auto read = [names](const json& value, const fs::path& /*folder*/) -> std::int64_t {
    const std::string wanted = fmt::format("one of {}", fmt::join(names, ", "));
    const auto found = std::ranges::find(names, single_text(value, wanted));
    if (found == names.end()) reject_value(value, wanted);
    return found - names.begin();
  };
  return {fmt::to_string(fmt::join(names, "|")),
          fmt::format(R"(Literal["{}"])", fmt::join(names, R"(", ")")), read,
          [names](const std::int64_t& position) { return Setting{names.at(position)}; }};
}

}  // namespace onnx2expr::importer

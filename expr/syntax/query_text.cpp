#include "expr/syntax/query_text.h"

#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <regex>

#include "expr/values/builtin.h"

namespace onnx2expr::expr {
namespace {

/// The number at the start of `text`, and whether it is all of it and in range.
std::pair<double, bool> read_as_c_does(const std::string& text) {
  static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  errno = 0;
  const double number = ::strtod_l(text.c_str(), &end, plain);
  return {number, errno == 0 && *end == '\0'};
}

/// Double.parseDouble() also takes space around a number, a suffix, and one that is out of range.
bool is_number_in_java(const std::string& text) {
  constexpr std::size_t max_length = 400;  // The matcher recurses.
  static const std::regex form(
      R"([\x00- ]*[+-]?(NaN|Infinity|((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|)"
      R"(0[xX]([\da-fA-F]+\.?[\da-fA-F]*|\.[\da-fA-F]+)[pP][+-]?\d+)[fFdD]?)[\x00- ]*)");
  return text.size() <= max_length && std::regex_match(text, form);
}

}  // namespace

double value_of_query_text(std::string_view text) {
  const std::string copy(text);
  const auto [number, is_whole] = read_as_c_does(copy);
  if (is_whole || is_number_in_java(copy)) return number;
  return hash_of(text.substr(text.starts_with('\'') ? 1 : 0));
}

}  // namespace onnx2expr::expr

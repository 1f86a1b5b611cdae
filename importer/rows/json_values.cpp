#include "importer/rows/json_values.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

using nlohmann::json;

// The JSON library copies and prints values by recursion.
constexpr int max_depth = 200;

/// The text of one value, as it comes line by line.
class ValueText {
 public:
  /// Takes from `line` up to the end of the value.
  void take(std::string_view& line) {
    for (bool in_string = false; !line.empty() && !is_whole_ && !is_too_large();) {
      const char c = line[0];
      const std::size_t word = in_string ? 0 : length_of_word(line);
      const std::size_t length = std::max<std::size_t>(word, in_string && c == '\\' ? 2 : 1);
      text_.append(word > 0 ? 1 : 0, '"').append(line.substr(0, length));
      text_.append(word > 0 ? 1 : 0, '"');
      line.remove_prefix(std::min(length, line.size()));
      in_string ^= c == '"';
      if (in_string) continue;
      values_ += c == ',' || c == '[' || c == '{' ? 1 : 0;
      if (c == '{' || c == '[') deepest_ = std::max(deepest_, ++depth_);
      if (c == '}' || c == ']') is_whole_ = --depth_ <= 0;
    }
    text_ += '\n';
  }

  /// An indented object has no brace in the first column, so such a line starts the next one.
  bool goes_on_in(std::string_view line) const {
    return !is_whole_ && depth_ > 0 && !is_too_large() &&
           !(text_.starts_with('{') && line.starts_with('{'));
  }

  bool is_too_large() const { return text_.size() > max_row_bytes || values_ > max_row_values; }
  json parse(std::int64_t first_line) const {
    if (is_too_large()) throw past_row_limit().at_line(first_line);
    if (deepest_ > max_depth)
      throw invalid("it nests deeper than {} levels", max_depth).at_line(first_line);
    std::size_t fault = 0;
    try {
      return json::parse(text_);
    } catch (const json::parse_error& error) {
      fault = std::min(error.byte - 1, text_.find_last_not_of(" \t\n"));
    } catch (const json::out_of_range&) {
      throw invalid("a number is too large for a double").at_line(first_line);
    }
    throw invalid("this is not one valid JSON object")
        .at_line(first_line + std::ranges::count(text_.substr(0, fault), '\n'))
        .with_hint(is_whole_ ? "give each row or response a line" : "it may have been cut short");
  }

 private:
  static std::size_t length_of_word(std::string_view text) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (text.starts_with(word)) return word.size();
    }
    return 0;
  }

  std::string text_;
  std::size_t values_ = 0;
  int depth_ = 0;
  int deepest_ = 0;
  bool is_whole_ = false;
};

}  // namespace

void read_json_values(Lines& lines, const std::function<void(const json&, std::int64_t)>& take) {
  for (lines.skip_blank(); lines.peek() != nullptr; lines.advance(), lines.skip_blank()) {
    // Files that were joined may have no line end between them.
    for (std::string_view rest = expr::trimmed(*lines.peek()); !rest.empty();
         rest = expr::trimmed(rest)) {
      const std::int64_t first_line = lines.number();
      ValueText text;
      text.take(rest);
      while (lines.peek(1) != nullptr && text.goes_on_in(*lines.peek(1))) {
        lines.advance();
        rest = *lines.peek();
        text.take(rest);
      }
      take(text.parse(first_line), first_line);
    }
  }
}

}  // namespace onnx2expr::importer

#include "expr/emit/marks.h"

#include <fmt/format.h>

#include <charconv>

#include "expr/base/files.h"
#include "expr/base/text.h"

namespace onnx2expr::expr {

std::string printable(std::string_view text, std::string_view also_escaped) {
  std::string result;
  for (const char c : text) {
    if (c >= ' ' && c <= '~' && also_escaped.find(c) == std::string_view::npos)
      result += c;
    else
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return result;
}

std::string from_printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned code = 0;
    const bool is_escape =
        text.substr(i).starts_with("\\x") && i + 3 < text.size() &&
        std::from_chars(&text[i + 2], &text[i + 2] + 2, code, 16).ec == std::errc();
    result += is_escape ? static_cast<char>(code) : text[i];
    i += is_escape ? 3 : 0;
  }
  return result;
}

std::string marked_text(std::string_view comment, std::string_view mark) {
  while (!comment.empty()) {
    const std::string_view line = trimmed(take_line(comment));
    if (line.starts_with(mark)) return std::string(line.substr(mark.size()));
    // Later comments may hold text from the model.
    if (!line.empty() && !line.starts_with(authorship) && !line.starts_with(into_mark) &&
        !line.starts_with(origin_mark)) {
      break;
    }
  }
  return {};
}

}  // namespace onnx2expr::expr

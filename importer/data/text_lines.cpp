#include "importer/data/text_lines.h"

#include <simdjson.h>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {

std::vector<TextLine> read_lines(const std::filesystem::path& file) {
  constexpr std::int64_t max_bytes = std::int64_t{128} << 20U;
  constexpr std::size_t max_lines = 4'000'000;
  const auto too_long = [&] {
    return invalid("the list is past the limit of {} lines or {} MiB", max_lines, max_bytes >> 20U)
        .with_hint("check that this is the right file, with one name on each line");
  };
  std::string content;
  try {
    content = read_text(file, max_bytes);
  } catch (const Error& error) {
    throw error.cause() == Cause::limit ? too_long() : error;
  }
  std::vector<TextLine> lines;
  std::int64_t number = 1;
  for (std::string_view rest = content; !rest.empty(); ++number) {
    const std::string_view text = expr::trimmed(take_line(rest));
    if (!simdjson::validate_utf8(text))
      throw invalid("this is not UTF-8 text").with_hint("save the file as UTF-8").at_line(number);
    if (!text.empty()) lines.push_back({number, std::string(text)});
    if (lines.size() > max_lines) throw too_long();
  }
  return lines;
}

}  // namespace onnx2expr::importer

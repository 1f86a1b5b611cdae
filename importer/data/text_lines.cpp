#include "importer/data/text_lines.h"

#include <simdjson.h>

#include "expr/base/error.h"
#include "expr/base/files.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {

std::vector<TextLine> read_lines(const std::filesystem::path& file) {
  const std::string content = read_text(file);
  std::vector<TextLine> lines;
  std::int64_t number = 1;
  for (std::string_view rest = content; !rest.empty(); ++number) {
    const std::string_view text = expr::trimmed(take_line(rest));
    if (!simdjson::validate_utf8(text))
      throw invalid("this is not UTF-8 text").with_hint("save the file as UTF-8").at_line(number);
    if (!text.empty()) lines.push_back({number, std::string(text)});
  }
  return lines;
}

}  // namespace onnx2expr::importer

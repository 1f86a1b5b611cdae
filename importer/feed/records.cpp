#include "importer/feed/records.h"

#include <algorithm>
#include <array>
#include <utility>

#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

constexpr int end_of_input = std::streambuf::traits_type::eof();
// Vespa's own limit on a document.
constexpr std::size_t max_record_size = 128U << 20U;
constexpr std::size_t max_skipped = 256;

}  // namespace

bool RecordReader::skip_separator() {
  // The last three are a byte order mark.
  constexpr std::string_view separators = " \t\r\n,[]\xEF\xBB\xBF";
  const int next = in_.sgetc();
  if (next == end_of_input || separators.find(static_cast<char>(next)) == std::string_view::npos)
    return false;
  if (skipped_.size() < max_skipped) skipped_ += static_cast<char>(next);
  if (in_.sbumpc() == '\n') {
    ++line_;
    skipped_.clear();
  }
  return true;
}

bool RecordReader::is_idle() {
  while (!begun_ && in_.in_avail() > 0 && skip_separator()) {
  }
  return in_.in_avail() <= 0;
}

std::optional<Record> RecordReader::next() {
  if (std::optional<Record> record = std::exchange(begun_, std::nullopt)) {
    read_object(*record, 1);
    return record;
  }
  while (skip_separator()) {
  }
  if (in_.sgetc() == end_of_input) return std::nullopt;
  Record record{{}, line_};
  if (in_.sgetc() == '{') {
    indentation_ = std::exchange(skipped_, {}).size();
    read_object(record, 0);
    return record;
  }
  record.text = std::exchange(skipped_, {});
  while (in_.sgetc() != end_of_input && in_.sgetc() != '\n' && record.text.size() < max_record_size)
    record.text += static_cast<char>(in_.sbumpc());
  return record;
}

void RecordReader::read_object(Record& record, int depth) {
  bool in_string = false;
  bool is_escaped = false;
  std::optional<std::size_t> line_start;  // Until that line's first string ends.
  for (int next = in_.sgetc(); next != end_of_input; next = in_.sgetc()) {
    if ((next == '\n' && in_string) || record.text.size() >= max_record_size) return;
    record.text += static_cast<char>(in_.sbumpc());
    if (in_string) {
      in_string = std::exchange(is_escaped, !is_escaped && next == '\\') || next != '"';
      if (!in_string && line_start && starts_anew(record, *std::exchange(line_start, std::nullopt)))
        return;
    } else if (next == '\n') {
      ++line_;
      line_start = record.text.size();
    } else if (next == '"') {
      in_string = true;
    } else if (next == '{') {
      ++depth;
    } else if (next == '}' && --depth == 0) {
      return;
    }
  }
}

bool RecordReader::starts_anew(Record& record, std::size_t line_start) {
  constexpr std::array<std::string_view, 7> keys = {R"("put")",      R"("id")",     R"("update")",
                                                    R"("remove")",   R"("fields")", R"("create")",
                                                    R"("condition")"};
  const std::string_view line = std::string_view(record.text).substr(line_start);
  const std::size_t brace = line.find_first_not_of(" \t");
  if (brace > indentation_ || line[brace] != '{' ||
      std::ranges::count(keys, expr::trimmed(line.substr(brace + 1))) == 0)
    return false;
  begun_ = {std::string(line.substr(brace)), line_};
  record.text.resize(line_start);
  return true;
}

}  // namespace onnx2expr::importer

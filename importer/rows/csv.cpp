#include "importer/rows/csv.h"

#include <algorithm>
#include <charconv>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

// A quote that is never closed must not draw the whole file into memory.
constexpr std::size_t max_record_lines = 10'000;
constexpr std::size_t max_record_cells = 1'000'000;

}  // namespace

bool CsvRecord::is_blank(std::size_t from) const {
  return std::ranges::all_of(std::span(cells).subspan(std::min(from, cells.size())),
                             &std::string::empty);
}

CsvRecord peek_record(Lines& lines, std::size_t ahead, char separator) {
  CsvRecord record;
  std::string_view line = *lines.peek(ahead);
  for (bool more = true; more;) {
    if (record.cells.size() == max_record_cells) {
      throw invalid("it has more than the limit of {} cells", max_record_cells)
          .with_hint("give each row a line of its own")
          .at_line(lines.number() + static_cast<std::int64_t>(ahead));
    }
    std::string& cell = record.cells.emplace_back();
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    while (line.starts_with('"')) {
      line.remove_prefix(1);
      while (line.find('"') == std::string_view::npos) {
        const std::string* next = lines.peek(ahead + record.lines);
        record.is_closed = next != nullptr && record.lines < max_record_lines;
        if (!record.is_closed) return record;
        cell.append(line).push_back('\n');
        line = *next;
        ++record.lines;
      }
      cell += line.substr(0, line.find('"'));
      line.remove_prefix(line.find('"') + 1);
      if (line.starts_with('"')) cell += '"';
    }
    const std::size_t end = line.find(separator);
    cell += expr::trimmed(line.substr(0, end));
    more = end != std::string_view::npos;
    if (more) line.remove_prefix(end + 1);
  }
  return record;
}

nlohmann::json csv_number(const std::string& written, char separator) {
  std::string cell = expr::lower_case(written);
  if (cell.empty() || cell == "na" || cell == "n/a" || cell == "#n/a" || cell == "null")
    return nullptr;
  if (cell == "true" || cell == "false") return cell == "true";
  if (cell.starts_with('+')) cell.erase(0, 1);
  // Between commas, a quoted 1,234 may as well be a thousand.
  const std::size_t comma = cell.find(',');
  if (comma != std::string::npos && (separator != ',' || cell.size() - comma != 4))
    cell[comma] = '.';
  const char* end = cell.data() + cell.size();
  if (std::int64_t whole = 0;
      std::from_chars(cell.data(), end, whole) == std::from_chars_result{end, {}})
    return whole;
  if (double real = 0; std::from_chars(cell.data(), end, real) == std::from_chars_result{end, {}})
    return real;
  throw invalid("'{}' is not a plain number", written)
      .with_hint("write numbers without units or thousands separators");
}

}  // namespace onnx2expr::importer

#include <algorithm>
#include <charconv>
#include <cmath>

#include <nlohmann/json.hpp>

#include "expr/base/failure.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "importer/interface/json_tensor.h"
#include "importer/verify/rows.h"

namespace onnx2expr::importer {
namespace {

using nlohmann::json;
using Table = std::vector<Strings>;

bool is_blank(const Strings& cells) { return std::ranges::all_of(cells, &std::string::empty); }

/// By RFC 4180. Space around a cell is dropped, unless it is in quotes.
Table split_cells(std::string_view text, char separator) {
  Table table;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    Strings& cells = table.emplace_back();
    for (bool more = true; more;) {
      std::string& cell = cells.emplace_back();
      line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
      while (line.starts_with('"')) {
        line.remove_prefix(1);
        for (; line.find('"') == std::string_view::npos && !text.empty(); line = take_line(text)) {
          cell.append(line).push_back('\n');
        }
        cell += line.substr(0, line.find('"'));
        line.remove_prefix(std::min(line.find('"'), line.size() - 1) + 1);
        if (line.starts_with('"')) cell += '"';
      }
      const std::size_t end = line.find(separator);
      cell += expr::trimmed(line.substr(0, end));
      more = end != std::string_view::npos;
      if (more) line.remove_prefix(end + 1);
    }
  }
  return table;
}

/// The position in the header of each cell of `column`; empty if the header has none of them.
std::vector<std::size_t> find_cells(const Strings& header, const Column& column) {
  std::vector<std::size_t> positions;
  std::string missing;
  for (std::int64_t i = 0; i < cell_count(column.shape); ++i) {
    const std::string indexed = fmt::format("{}[{}]", column.name, i);
    const auto is_it = [&](const std::string& name) {
      return name == indexed || (cell_count(column.shape) == 1 && name == column.name) ||
             (i < std::ssize(column.cell_names) && name == column.cell_names[i]);
    };
    if (std::ranges::count_if(header, is_it) > 1)
      throw invalid("the header has '{}' twice", indexed);
    const auto found = std::ranges::find_if(header, is_it);
    if (found != header.end())
      positions.push_back(static_cast<std::size_t>(found - header.begin()));
    else if (missing.empty())
      missing = indexed;
  }
  if (!positions.empty() && !missing.empty())
    throw invalid("the header has no column '{}'", missing);
  return positions;
}

class CsvReader {
 public:
  CsvReader(std::string_view text, const Columns& columns) : columns_(columns) {
    // The separator, and the header's line, are those under which every input has its columns.
    for (const char separator : {',', ';', '\t', '|'}) {
      table_ = split_cells(text, separator);
      decimal_comma_ = separator != ',';
      for (header_ = 0; header_ < std::min(table_.size(), max_title_lines); ++header_) {
        const auto is_named = [&](const Column& column) {
          return column.constant || !find_cells(table_[header_], column).empty();
        };
        if (std::ranges::all_of(columns.inputs, is_named)) return;
      }
    }
    Strings names;
    for (const Column& column : columns.inputs) {
      const std::int64_t last = cell_count(column.shape) - 1;
      names.push_back(last == 0 ? column.name
                                : fmt::format("{0}[0] to {0}[{1}]", column.name, last));
    }
    throw invalid("no header names every input")
        .with_hint(fmt::format("name the columns {}", fmt::join(names, ", ")));
  }

  std::vector<Row> rows() const {
    std::vector<Row> result;
    for (std::size_t line = header_ + 1; line < table_.size(); ++line) {
      if (!is_blank(table_[line])) result.push_back({.origin = fmt::format("line {}", line + 1)});
    }
    for (const Column& column : columns_.inputs) fill(column, result, &Row::inputs);
    for (const Column& column : columns_.outputs) fill(column, result, &Row::expected);
    return result;
  }

 private:
  static constexpr std::size_t max_title_lines = 10;

  void fill(const Column& column, std::vector<Row>& rows, Arrays Row::* arrays) const {
    const Strings& header = table_[header_];
    const std::vector<std::size_t> positions = find_cells(header, column);
    auto row = rows.begin();
    for (std::size_t line = header_ + 1; !positions.empty() && line < table_.size(); ++line) {
      const Strings& cells = table_[line];
      if (is_blank(cells)) continue;
      try {
        if (cells.size() <= std::ranges::max(positions) ||
            (cells.size() > header.size() &&
             !is_blank({cells.begin() + std::ssize(header), cells.end()}))) {
          throw invalid("it has {} cells, but the header has {}", cells.size(), header.size())
              .with_hint("between commas, a number with a decimal comma must be in quotes");
        }
        json values = json::array();
        for (const std::size_t position : positions)
          values.push_back(value_of(cells[position], column.dtype));
        Array array = json_to_tensor(values, column.dtype);
        array.shape = column.shape;
        ((*row).*arrays).emplace(column.name, std::move(array));
      } catch (const Failure& failure) {
        throw failure.within(fmt::format("{}, '{}'", row->origin, column.name));
      }
      ++row;
    }
  }

  json value_of(const std::string& written, DType dtype) const {
    if (dtype == DType::string) return written;
    std::string cell = expr::lower_case(written);
    if (cell.empty() || cell == "na" || cell == "n/a" || cell == "#n/a" || cell == "null")
      return nullptr;
    if (cell == "true" || cell == "false") return cell == "true";
    if (cell.starts_with('+')) cell.erase(0, 1);
    // Between commas, a quoted 1,234 may as well be a thousand.
    const std::size_t comma = cell.find(',');
    if (comma != std::string::npos && (decimal_comma_ || cell.size() - comma != 4))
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

  const Columns& columns_;
  Table table_;
  std::size_t header_ = 0;
  bool decimal_comma_ = false;
};

}  // namespace

std::vector<Row> parse_csv(std::string_view text, const Columns& columns) {
  return CsvReader(text, columns).rows();
}

}  // namespace onnx2expr::importer

#include "importer/rows/csv_footers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>
#include <set>

#include "expr/base/error.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t max_footer_lines = 20;

bool names_total(const std::string& label) {
  static const std::set<std::string> words = {"total", "totals",  "grand total", "subtotal",
                                              "sum",   "average", "mean"};
  return words.contains(expr::lower_case(label.substr(0, label.find(':'))));
}

}  // namespace

CsvFooters::CsvFooters(const CsvLayout& layout) : separator_(layout.separator) {
  for (const CsvLayout::Positions& positions : std::views::values(layout.inputs)) {
    for (const std::size_t position : positions) sums_[position] = 0;
  }
  for (const std::size_t position : std::views::values(layout.features)) sums_[position] = 0;
}

bool CsvFooters::is_last_with_values(Lines& lines) const {
  for (std::size_t ahead = 0; lines.peek(ahead) != nullptr; ++ahead) {
    if (ahead == max_footer_lines || !is_bare(peek_record(lines, ahead, separator_))) return false;
  }
  return true;
}

bool CsvFooters::add_up(const CsvRecord& record) {
  constexpr double rounding = 1e-3;
  bool are_sums = rows_ > 1;
  bool has_number = false;
  for (auto& [position, sum] : sums_) {
    std::string cell = position < record.cells.size() ? record.cells[position] : "";
    std::ranges::replace(cell, ',', '.');
    double number = 0;
    if (std::from_chars(cell.data(), cell.data() + cell.size(), number).ec != std::errc() ||
        !std::isfinite(number))
      continue;
    are_sums &= std::fabs(number - sum) <= rounding * std::fabs(sum);
    has_number |= number != 0;
    sum += number;
  }
  return are_sums && has_number;
}

void CsvFooters::check(const CsvRecord& record, Lines& lines) {
  // A label in a column that the model reads is refused as no number, or is a category.
  if (sums_.contains(0) || !record.is_closed) return;
  const std::string& label = record.cells[0];
  const bool has_digit = label.find_first_of("0123456789") != std::string::npos;
  const bool stands_out = rows_ > 0 && are_labels_numbered_ && !has_digit;
  const bool are_sums = add_up(record);
  const bool is_total = names_total(label) ? are_sums || (rows_ > 0 && is_last_with_values(lines))
                                           : are_sums && stands_out;
  const bool is_footer = rows_ > 0 && is_bare(record) &&
                         (stands_out || label.find(' ') != std::string::npos) &&
                         is_last_with_values(lines);
  if (is_total || is_footer) {
    throw invalid("'{}' looks like the {} of a spreadsheet, and not like a row",
                  label.substr(0, 60), is_total ? "total" : "footer")
        .with_hint(
            "delete that line; if it is a row, leave out the first column or change its text "
            "there");
  }
  ++rows_;
  are_labels_numbered_ &= has_digit;
}

}  // namespace onnx2expr::importer

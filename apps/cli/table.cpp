#include "apps/cli/table.h"

#include <fmt/format.h>

#include "expr/base/text.h"

namespace onnx2expr::cli {

std::string table_text(Table rows, const std::set<std::size_t>& numbers) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row.at(i) = expr::on_one_line(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      text += numbers.contains(i) ? fmt::format("{:>{}}  ", row[i], widths[i])
                                  : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string time_text(double microseconds) {
  return fmt::format("{:.{}f} us", microseconds, microseconds >= 100 ? 0 : 2);
}

}  // namespace onnx2expr::cli

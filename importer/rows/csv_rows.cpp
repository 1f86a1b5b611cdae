#include <algorithm>
#include <charconv>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "importer/data/json_tensor.h"
#include "importer/rows/csv.h"
#include "importer/rows/csv_footers.h"
#include "importer/rows/csv_header.h"
#include "importer/rows/features.h"

namespace onnx2expr::importer {
namespace {

class RecordReader {
 public:
  RecordReader(const CsvLayout& layout, CsvRecord record, std::string origin)
      : layout_(layout), record_(std::move(record)), origin_(std::move(origin)) {}

  Row row() const {
    if (!record_.is_closed) throw invalid("{}: a quote is never closed", origin_);
    Row row{origin_};
    for (const auto& [column, cells] : layout_.inputs)
      row.inputs.emplace(column->name, read(*column, cells));
    for (const auto& [column, cells] : layout_.outputs)
      row.expected.emplace(column->name, read(*column, cells));
    if (layout_.is_collected) row.features.emplace();
    for (const auto& [name, position] : layout_.features) {
      const auto whole = layout_.whole_features.find(name);
      const double value = number(name, position);
      row.features->emplace_hint(row.features->end(), name,
                                 expr::Tensor::scalar(whole == layout_.whole_features.end()
                                                          ? value
                                                          : in_whole_field(whole->second, value)));
    }
    for (const auto& [served, position] : layout_.served) {
      // The collector leaves a cell empty where a hit does not list the value.
      if (position < record_.cells.size() && record_.cells[position].empty()) continue;
      row.served.push_back(served);
      if (!served.function.empty()) row.served.back().cells = {number(served.name, position)};
    }
    if (layout_.query && *layout_.query < record_.cells.size())
      row.query = record_.cells[*layout_.query];
    if (layout_.id && *layout_.id < record_.cells.size()) row.id = record_.cells[*layout_.id];
    if (layout_.label && *layout_.label < record_.cells.size())
      row.label = record_.cells[*layout_.label];
    for (const auto& [name, position] : layout_.fields)
      row.fields[name] = expr::Tensor::scalar(number(name, position));
    return row;
  }

 private:
  double number(const std::string& name, std::size_t position) const {
    // Nearly every cell is a plain number, which needs none of the rest.
    if (double plain = 0; record_.cells.size() == layout_.width) {
      const std::string& cell = record_.cells[position];
      const char* end = cell.data() + cell.size();
      if (std::from_chars(cell.data(), end, plain) == std::from_chars_result{end, {}}) return plain;
    }
    return read({name, DType::float64, {}}, {position}).at(0).number();
  }

  Array read(const Column& column, const CsvLayout::Positions& positions) const {
    const Strings& cells = record_.cells;
    try {
      if (cells.size() <= std::ranges::max(positions) || !record_.is_blank(layout_.width)) {
        throw invalid("it has {} cells, but the header has {}", cells.size(), layout_.width)
            .with_hint("between commas, a number with a decimal comma must be in quotes");
      }
      nlohmann::json values = nlohmann::json::array();
      for (const std::size_t position : positions) {
        values.push_back(column.dtype == DType::string
                             ? nlohmann::json(cells[position])
                             : csv_number(cells[position], layout_.separator));
      }
      Array array = json_to_tensor(values, column.dtype);
      array.shape = column.shape;
      return array;
    } catch (const Error& error) {
      throw error.within(fmt::format("{}, '{}'", origin_, column.name));
    }
  }

  const CsvLayout& layout_;
  CsvRecord record_;
  std::string origin_;
};

}  // namespace

void read_csv_rows(Lines& lines, const Columns& columns, const RowSink& sink) {
  const CsvLayout layout = read_csv_header(lines, columns);
  CsvFooters footers(layout);
  while (lines.peek() != nullptr) {
    const std::string origin = fmt::format("line {}", lines.number());
    CsvRecord record = peek_record(lines, 0, layout.separator);
    lines.advance(record.lines);
    if (record.is_blank() && record.is_closed) continue;
    try {
      footers.check(record, lines);
    } catch (const Error& error) {
      throw error.within(origin);
    }
    sink(RecordReader(layout, std::move(record), origin).row());
  }
}

}  // namespace onnx2expr::importer

// NumPy's .npy format: a line that describes an array, and then its cells.

#include <algorithm>
#include <regex>
#include <set>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "importer/data/json_tensor.h"
#include "importer/rows/features.h"
#include "importer/rows/rows.h"

namespace onnx2expr::importer {
namespace {

struct NpyMatrix {
  bool has_floats;
  std::int64_t rows;
  std::int64_t width;
};

NpyMatrix read_npy_header(std::istream& in) {
  constexpr std::size_t max_length = 1024;
  constexpr std::size_t magic_and_length = 10;
  std::string header(max_length, '\0');
  in.ignore(magic_and_length).getline(header.data(), max_length);
  static const std::regex matrix(
      R"('descr': '<f([48])', 'fortran_order': False, 'shape': \((\d{1,15}), (\d{1,7})\))");
  std::smatch parts;
  if (!std::regex_search(header, parts, matrix) || std::stoll(parts[3]) == 0) {
    throw invalid("this is not a matrix of floats or doubles in row-major order")
        .with_hint("save numpy.ascontiguousarray(rows, float), or use CSV");
  }
  return {parts[1] == "4", std::stoll(parts[2]), std::stoll(parts[3])};
}

template <typename Cell>
void read_cells(std::istream& in, std::vector<double>& cells) {
  std::vector<Cell> stored(cells.size());
  in.read(reinterpret_cast<char*>(stored.data()), std::ssize(std::as_bytes(std::span(stored))));
  std::ranges::copy(stored, cells.begin());
}

Array as_input(const Column& column, std::span<const double> cells) {
  if (!is_float(column.dtype)) {
    return json_to_tensor(cells.size() == 1 && column.shape.empty() ? nlohmann::json(cells[0])
                                                                    : nlohmann::json(cells),
                          column.dtype);
  }
  Array array(column.dtype, {std::ssize(cells)});
  for (std::int64_t i = 0; i < array.size(); ++i) array.set(i, cells[i]);
  return array;
}

/// Whether the input is one feature that holds its cells as they are.
bool is_plain_feature(const Column& column, std::int64_t width) {
  const expr::Wiring& wiring = *column.wiring;
  return is_float(column.dtype) && wiring.form == expr::Wiring::Form::cells &&
         wiring.sources.size() == 1 && wiring.count.empty() && wiring.type.is_dense() &&
         wiring.type.size() == width &&
         std::ranges::count(wiring.type.sizes(), 1) + 1 >= std::ssize(wiring.type.sizes());
}

/// A matrix has either the cells of the only input, or a column for each input.
class NpyLayout {
 public:
  NpyLayout(const Columns& columns, std::int64_t width)
      : columns_(columns), cells_(columns.inputs.size() == 1 ? width : 1) {
    if (cells_ * std::ssize(columns.inputs) != width) {
      throw wrong_usage("the model has {} inputs, and the rows have {} columns",
                        columns.inputs.size(), width)
          .with_hint("give a column for each input in their order, or rows with names");
    }
    std::set<std::string> sources;
    for (const Column& column : columns.inputs) {
      if (column.wiring == nullptr) continue;
      has_features_ &= is_plain_feature(column, cells_);
      sources.insert(column.wiring->sources[0].text);
    }
    has_features_ &= columns.whole_features != nullptr &&
                     sources.size() == columns.features.size() &&
                     std::ranges::all_of(columns.features, [&](const expr::Feature& feature) {
                       return sources.contains(feature.name);
                     });
  }

  void fill(Row& row, std::span<const double> all) const {
    if (has_features_) row.features.emplace();
    for (std::size_t i = 0; const Column& column : columns_.inputs) {
      const std::span<const double> cells = all.subspan(cells_ * i++, cells_);
      if (!has_features_) {
        if (column.constant) continue;
        Array& array = row.inputs.emplace(column.name, as_input(column, cells)).first->second;
        if (array.size() == cell_count(column.shape)) array.shape = column.shape;
      } else if (column.wiring != nullptr) {
        const std::string& name = column.wiring->sources[0].text;
        expr::Tensor value =
            expr::Tensor{column.wiring->type, {cells.begin(), cells.end()}}.stored();
        if (const auto whole = columns_.whole_features->find(name);
            whole != columns_.whole_features->end())
          value.cells[0] = in_whole_field(whole->second, value.cells[0]);
        row.features->emplace(name, std::move(value));
      }
    }
  }

 private:
  const Columns& columns_;
  std::int64_t cells_;  ///< Of each input.
  /// Whether the cells are the features too, and need not go through the inputs.
  bool has_features_ = true;
};

}  // namespace

void read_npy_rows(std::istream& in, const Columns& columns, const RowSink& sink) {
  const NpyMatrix matrix = read_npy_header(in);
  const NpyLayout layout(columns, matrix.width);
  std::vector<double> cells(matrix.width);
  for (std::int64_t number = 1; number <= matrix.rows; ++number) {
    (matrix.has_floats ? read_cells<float> : read_cells<double>)(in, cells);
    Row row{fmt::format("line {}", number)};
    if (!in) throw invalid("the file is cut off in row {} of {}", number, matrix.rows);
    try {
      layout.fill(row, cells);
    } catch (const Error& error) {
      throw error.within(row.origin);
    }
    sink(std::move(row));
  }
}

}  // namespace onnx2expr::importer

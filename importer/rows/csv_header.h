#pragma once

#include "importer/rows/rows.h"

namespace onnx2expr::importer {

/// Where the cells of a row stand in a CSV file.
struct CsvLayout {
  using Positions = std::vector<std::size_t>;

  char separator = ',';
  std::size_t width = 0;
  std::vector<std::pair<const Column*, Positions>> inputs = {};
  std::vector<std::pair<const Column*, Positions>> outputs = {};
  /// A file of pyvespa's feature collector has features in the place of inputs.
  bool is_collected = false;
  std::map<std::string, std::size_t> features = {};
  /// For those among them that stand for cells of inputs, in fields of integers or bools.
  std::map<std::string, DType> whole_features = {};
  std::vector<std::pair<Served, std::size_t>> served = {};
  std::optional<std::size_t> query = {};
  std::optional<std::size_t> id = {};
  std::optional<std::size_t> label = {};
  /// Beside the inputs: the numbers that no input reads, but the score does.
  std::map<std::string, std::size_t> fields = {};
};

/// Finds the header among the first lines, and reads past it. Throws Error.
CsvLayout read_csv_header(Lines& lines, const Columns& columns);

}  // namespace onnx2expr::importer

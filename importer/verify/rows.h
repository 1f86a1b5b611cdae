#pragma once

#include <filesystem>
#include <string_view>

#include "importer/verify/runtime.h"

/// The user's own examples. Each function throws Failure, without naming the file.
namespace onnx2expr::importer {

/// One evaluation of a model.
struct Row {
  std::string origin = {};  ///< Such as "line 7".
  Arrays inputs = {};
  Arrays expected = {};  ///< For any of the outputs.
};

/// An input or an output that a row may give.
struct Column {
  std::string name;
  DType dtype;
  Shape shape;
  /// Other names for its cells: the rank features that are bound to them.
  Strings cell_names = {};
  /// The value of an input that is made constant, which rows need not give.
  std::shared_ptr<const Array> constant = nullptr;
};

struct Columns {
  std::vector<Column> inputs;
  std::vector<Column> outputs;
};

/// A folder of ONNX test data, a JSON Lines file, or a CSV file.
std::vector<Row> read_rows(const std::filesystem::path& path, const Columns& columns);

/// A folder with `input_N.pb` and `output_N.pb`, or with folders that have them. Tensors that are
/// stacked along their first axis are several rows.
std::vector<Row> read_test_data(const std::filesystem::path& folder, const Columns& columns);

/// One object a line, with a member for each input and for any of the outputs.
std::vector<Row> parse_json_lines(std::string_view text, const Columns& columns);

/// A header, and then one row a line. See docs/verify.md for the names of the columns.
std::vector<Row> parse_csv(std::string_view text, const Columns& columns);

}  // namespace onnx2expr::importer

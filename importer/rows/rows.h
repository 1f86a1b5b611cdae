#pragma once

#include <filesystem>
#include <functional>

#include "expr/eval/evaluator.h"
#include "importer/data/array.h"
#include "importer/rows/lines.h"

/// The user's own examples. Each function throws Error, without naming the file.
namespace onnx2expr::importer {

/// A value that Vespa listed for a hit.
struct Served {
  std::string name;      ///< As it is listed.
  std::string function;  ///< The program's that should give the same; empty if we cannot tell.
  /// In the order of storage. Vespa writes the infinities as it writes NaN.
  std::vector<double> cells = {};
};

/// The name of the served value that is a hit's final score.
inline constexpr std::string_view served_relevance = "relevance";

/// One evaluation of a model.
struct Row {
  std::string origin = {};  ///< Such as "line 7".
  Arrays inputs = {};
  Arrays expected = {};  ///< For any of the outputs.
  /// In a row from Vespa, the rank features stand in the place of the inputs.
  std::optional<expr::Values> features = {};
  std::vector<Served> served = {};
  std::string query = {};  ///< The same for the hits of one query.
  /// Whether its ids are made up, and larger than any that the model names.
  bool is_extreme = false;
  /// The features that it gives beside its inputs or in their place, and the texts in them.
  expr::Values fields = {};
  Strings words = {};
  std::string id = {};  ///< Of its document, if the file has one.
  /// Whether a NaN among its features may be an infinity, as in a response.
  bool has_nulls = false;
  std::optional<std::string> label = {};  ///< Its `relevance_label`, as it is written.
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
  bool is_mask = false;
  /// For an input that is read. `shape` has 1 along an open axis.
  const expr::Wiring* wiring = nullptr;
};

struct Columns {
  std::vector<Column> inputs;
  std::vector<Column> outputs;
  /// What a row from Vespa must list.
  std::vector<expr::Feature> features = {};
  /// What it may list: the outputs, and under no name the exposed values and the score.
  std::vector<expr::Output> functions = {};
  /// The model's name, by which `onnx(name)` is told from other models' features.
  std::string model = {};
  bool is_name_given = false;
  /// How many of a response's first hits have the model's score as their relevance.
  std::int64_t ranked_hits = 0;
  /// If it is set, only the features are wanted, so a table of plain numbers need not go through
  /// the inputs. These are the features that hold only integers or bools.
  const std::map<std::string, DType>* whole_features = nullptr;
};

using RowSink = std::function<void(Row)>;

/// Whether such rows give all inputs by their positions, and not just those that are read.
bool is_positional(const std::filesystem::path& path);

/// A folder of ONNX test data, or a JSON, CSV or .npy file. See docs/verify.md.
void read_rows(const std::filesystem::path& path, const Columns& columns, const RowSink& sink);

/// A folder with `input_N.pb` and `output_N.pb`, or with folders that have them. Tensors that are
/// stacked along their first axis are several rows.
void read_test_data(const std::filesystem::path& folder, const Columns& columns,
                    const RowSink& sink);

/// Objects with a member for each input and for any of the outputs, or Vespa's responses.
void read_json_rows(Lines& lines, const Columns& columns, const RowSink& sink);

/// A matrix that numpy.save() wrote, whose columns are the inputs in their order.
void read_npy_rows(std::istream& in, const Columns& columns, const RowSink& sink);

/// A header, and then one row a line.
void read_csv_rows(Lines& lines, const Columns& columns, const RowSink& sink);

}  // namespace onnx2expr::importer

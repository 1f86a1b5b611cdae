#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "importer/compile/convert.h"

/// Running the emitted text on rows, with or without a reference to compare it with.
namespace onnx2expr {

struct Verification {
  struct Output {
    std::string name;
    int rows = 0;
    int wrong_rows = 0;
    double worst_error = 0;
  };

  struct Mismatch {
    enum class Kind : std::uint8_t {
      expected,  ///< Against the row's expected value, or ONNX Runtime's.
      served,    ///< Against the value that Vespa served.
      binding,   ///< A bound feature cannot hold the row. No output is named.
      spread,    ///< As `expected`, by an error that is large only beside the spread of the scores.
    };

    std::string row;
    std::string output;
    std::string difference;
    /// The first node whose result differs from ONNX Runtime's, if one does.
    std::optional<Diagnostic> first_node;
    /// If that is on purpose: why, and what Vespa's `onnx()` would serve.
    std::string deliberate = {};
    Kind kind = Kind::expected;
  };

  /// A query whose hits the expressions put in another order.
  struct Reordering {
    std::string query;  ///< Its id, or its line.
    int hits = 0;
    int first_rank = 0;  ///< The best that changes, from 1.
  };

  std::vector<Output> outputs;
  std::optional<Mismatch> first_mismatch;
  std::int64_t finite_cells = 0;    ///< That were compared.
  std::vector<Diagnostic> remarks;  ///< About verifying; those about converting are left out.

  /// The exposed values and the score, each by its function's name.
  std::vector<Output> functions = {};
  /// The values that the rows say Vespa served, each by its name there.
  std::vector<Output> served = {};
  /// The outputs and functions for which no row had a finite expected value.
  std::vector<std::string> uncompared = {};
  /// Whatever Vespa's two engines would not read alike in the emitted text.
  std::vector<std::string> hazards = {};
  int queries = 0;  ///< That have several hits with a score.
  std::vector<Reordering> reorderings = {};

  /// With `precompute`, the outputs and functions again: for a row that has its stored field, and
  /// for one that has the field of the row before. The others are for a row that has none.
  std::vector<Output> stored = {};
  std::vector<Output> stale = {};
  int rows_precomputed = 0;  ///< That did use their own field.

  /// A run that compared nothing, for any one value, has not passed. A new order alone is no
  /// failure, since the scores that changed places are within tolerance.
  bool passed() const {
    return !first_mismatch && finite_cells > 0 && uncompared.empty() && hazards.empty();
  }
  /// Why it has not.
  std::vector<Diagnostic> failures() const;
};

/// Converts a model, evaluates the emitted text, and compares the results with the expected outputs
/// in the data or else with ONNX Runtime's. Throws Error.
Verification verify(const Source& source, const Options& options,
                    const VerifyOptions& settings = {});

/// Converts a model and evaluates the emitted text on `inputs`, each a JSON literal or a `.pb`
/// file. An input may be given by the features that it is bound to. Returns each output with its
/// value, and then a score that is an expression. Throws Error.
std::vector<std::pair<expr::Output, expr::Tensor>> evaluate(
    const Source& source, const Options& options, const std::map<std::string, std::string>& inputs);

/// What the emitted text gives for one row.
struct EvaluatedRow {
  struct Value {
    const expr::Output& output;
    const expr::Tensor& tensor;
    std::vector<std::int64_t> shape;  ///< By the model's axes,
    std::vector<double> cells;        ///< and row-major in those.
  };

  std::vector<Value> values;
  std::optional<double> score;
  std::string place = {};  ///< In its file, such as "line 7".
  std::string id = {};     ///< Of its document, if the file has one.
};

/// The same for each row of `data`, which has any form that verify() reads. Returns the conversion.
Conversion evaluate_rows(const Source& source, const Options& options,
                         const std::filesystem::path& data,
                         const std::function<void(const EvaluatedRow&)>& receive);

}  // namespace onnx2expr

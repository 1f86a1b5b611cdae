#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "expr/cost/estimate.h"
#include "importer/compile/convert.h"

namespace onnx2expr {

struct Inspection {
  struct Input {
    std::string name;
    std::string dtype;
    std::string shape;  ///< As the model declares it, such as "[batch,12]".
    /// The symbols that still need a size, with "" for a size that has none.
    std::vector<std::string> open_sizes;
    std::string source = {};  ///< What it reads. Empty if that is not known, or it is not needed.
  };

  std::vector<Input> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, int> opsets;
  std::map<std::string, int>
      operators;  ///< How many nodes of each, in all subgraphs and functions.

  /// Either what is in the way, or the conversion with its estimate.
  std::vector<Diagnostic> obstacles;
  std::optional<Conversion> conversion;
  expr::Estimate estimate;

  /// Where Vespa cannot reproduce ONNX, as far as that touches this model.
  std::vector<std::string> caveats;
  std::vector<std::string> advice;
  std::vector<expr::RuleSaving> savings;
  /// What a larger `extra_constants` would gain.
  std::optional<expr::MissedSaving> missed_saving;
  /// The estimate for one evaluation by Vespa's onnx(), lightgbm() or xgboost(); 0 for any number
  /// of rows.
  double runtime_nanoseconds = 0;
  /// With `precompute`: what documents could store, by rising size.
  std::vector<expr::StorageChoice> storage;
};

/// Describes a model, whether or not it can be converted. Throws Error if it cannot be read, or if
/// the options do not fit it.
Inspection inspect(const Source& source, const Options& options = {});

/// What ranks where in an application.
struct Listing {
  struct Model {
    std::string name;    ///< As it stands in `ReachedCost::models`.
    std::string kind;    ///< "onnx2expr", "onnx", "lightgbm" or "xgboost".
    std::string schema;  ///< Empty for a stateless model.
    std::string file;    ///< That it was made from, or that Vespa reads.
  };

  struct Use {
    std::string schema;
    std::string profile;
    std::string phase;  ///< Such as `first-phase`, or a list of features that reads a model.
    expr::ReachedCost cost;
  };

  std::vector<Model> models;
  std::vector<Use> uses;
};

/// Throws Error if the package cannot be read.
Listing list_models(const std::filesystem::path& application);

}  // namespace onnx2expr

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "expr/cost/estimate.h"
#include "importer/compile/convert.h"

/// What the library can tell of models and applications, without changing anything.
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

struct ExplainOptions {
  std::filesystem::path data;  ///< Logged rows, in any form that verify() reads.
  std::string query = {};      ///< By default the first.
  std::string hit = {};        ///< By default the query's best.
  std::string against = {};    ///< By default its middle hit.
};

/// Why one hit scores differently from another. See docs/explain.md.
struct Explanation {
  struct Hit {
    std::string id;
    std::int64_t rank = 0;                 ///< From 1, by the model's score.
    std::optional<double> score;           ///< Nothing if it has no valid score.
    std::vector<std::string> causes = {};  ///< Of that, each as `FEATURE = VALUE`.
  };

  struct Contribution {
    std::string feature;
    double contribution = 0;
    double error = 0;  ///< Half the width of a 95% interval, or 0 if the contribution is exact.
    std::string value = {};
    std::string against_value = {};
  };

  std::string model;
  std::string query;
  std::int64_t hits = 0;  ///< Of that query.
  Hit hit;
  Hit against;
  /// One for each feature that differs, the largest first. They add up to the difference of the
  /// scores. There are none unless both scores are valid.
  std::vector<Contribution> contributions = {};
  std::int64_t sampled_orders = 0;  ///< 0 if the contributions are exact.
  std::vector<Diagnostic> remarks = {};
};

/// Splits the difference of two hits' scores over the bound features, by Shapley values. Throws
/// Error.
Explanation explain(const Source& source, const Options& options, const ExplainOptions& settings);

struct CompareOptions {
  std::filesystem::path data;  ///< Logged rows, in any form that verify() reads.
  /// How many of each query's best hits count. By default all do for NDCG and MRR, and 10 for the
  /// overlap.
  std::optional<std::int64_t> top = {};
  std::optional<double> max_ndcg_drop = {};
  std::optional<double> min_overlap = {};
  /// For the new model, if it cannot share the options of the old one.
  std::optional<Options> new_options = {};
  /// Called now and then with the number of rows so far, on any thread.
  std::function<void(std::int64_t)> progress = {};
};

/// How the ranking of logged queries changes from one model to another. See docs/compare.md.
struct Comparison {
  /// A mean over the queries.
  struct Mean {
    double value = 0;
    std::optional<double> margin = {};  ///< Half the width of its 95% interval, if there is one.
  };

  struct Model {
    std::string name;
    std::optional<Mean> ndcg = {};  ///< These two need labels.
    std::optional<Mean> mrr = {};
    double microseconds_per_document = 0;
    std::int64_t bytes = 0;  ///< Of its expressions and constants.
    std::int64_t invalid_scores = 0;
  };

  struct Feature {
    enum class Change : std::uint8_t {
      reversed,
      dropped,
      added,
      inactive,
      weaker,
      stronger,
      unchanged
    };

    struct Effect {
      double share = 0;  ///< Of what all features do to the model's score.
      /// From 1 if larger values always raise the score, to -1 if they always lower it. It is 0 for
      /// a text or a tensor.
      double direction = 0;
    };

    std::string name;
    Change change = Change::unchanged;
    std::optional<Effect> before = {};  ///< Nothing if the model does not read it.
    std::optional<Effect> after = {};
  };

  struct Query {
    struct Hit {
      std::string id;
      std::optional<double> label;
      std::int64_t old_rank = 0;
      std::int64_t new_rank = 0;
    };

    std::string id;
    double overlap = 0;
    std::optional<double> old_ndcg = {};
    std::optional<double> new_ndcg = {};
    std::vector<Hit> old_hits = {};  ///< The best few by each model, for the first 20 queries.
    std::vector<Hit> new_hits = {};
  };

  Model before;
  Model after;
  std::int64_t rows = 0;
  std::int64_t queries = 0;
  std::optional<std::int64_t> top = {};  ///< As in the options.
  std::int64_t overlap_top = 0;
  Mean overlap = {};
  std::optional<Mean> ndcg_change = {};
  std::optional<Mean> mrr_change = {};
  std::vector<std::string> reordered_queries = {};
  std::vector<Query> changes = {};     ///< The same queries, with the largest change first.
  std::vector<Feature> features = {};  ///< Those that changed come first.
  /// How many hits rose by each number of places, which is negative for those that fell.
  std::map<std::int64_t, std::int64_t> rank_changes = {};
  /// The old and the new score of some rows, where both are valid.
  std::vector<std::pair<double, double>> sampled_scores = {};
  std::vector<Diagnostic> failures = {};  ///< One for each threshold that is passed.
  std::vector<Diagnostic> remarks = {};

  bool passed() const { return failures.empty(); }
};

/// An entry of the options, such as a binding, goes to each model that has its name. Throws Error.
Comparison compare(const Source& old_model, const Source& new_model, const Options& options,
                   const CompareOptions& settings);

/// One HTML page, which needs no network.
void write_page(std::ostream& out, const Explanation& explanation);
void write_page(std::ostream& out, const Comparison& comparison);

}  // namespace onnx2expr

#pragma once

#include <unordered_map>

#include "importer/boosters/training.h"

namespace onnx2expr::importer {

/// A booster's file as its library reads it, beside what Vespa's own `lightgbm()` or `xgboost()`
/// makes of it. Of XGBoost, both scores are the margin.
class VespaImport {
 public:
  /// The value of each feature, with a text as its hash.
  using Row = std::vector<double>;

  struct Differences {
    bool changes_ordinary_rows = false;
    Strings sentences = {};  ///< For each cause, with a row that shows it.
  };

  /// Throws Error.
  VespaImport(std::string_view bytes, const Training& training);

  const Booster& booster() const { return library_.booster; }
  /// Empty unless Vespa leaves out a part of the model. The scores then mean nothing.
  const std::string& omission() const { return omission_; }
  double score_of_library(const Row& row) const;
  double score_of_import(const Row& row) const;
  static bool are_alike(double first, double second);

  /// On rows around the model's thresholds, which are the same on every run.
  Differences differences() const;

 private:
  struct Reading {
    Reading(Booster read, bool by_vespa);

    bool passes(const Booster::Tree& tree, const Booster::Fork& fork, double x) const;
    /// The forks that a row meets, and last its leaf.
    std::vector<const Booster::Fork*> path_of(const Booster::Tree& tree, const Row& row) const;
    double sum_of(const Row& row) const;

    Booster booster;
    bool is_vespas;
    /// For each feature, the code of each of its categories.
    std::vector<std::unordered_map<double, double>> codes;
  };
  class TrialRows;

  Reading library_;
  std::string omission_;
  Reading import_;
};

}  // namespace onnx2expr::importer

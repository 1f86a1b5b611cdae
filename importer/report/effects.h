#pragma once

#include "importer/report/reports.h"
#include "importer/report/scorer.h"

/// What each feature does to a model's score, found by giving it the value of another logged hit.
namespace onnx2expr::importer {

struct Trials {
  std::vector<double> changes;  ///< Of the score, in each trial.
  double direction = 0;
};

/// By feature. With the same `count` and the same rows, each trial is the same for every model.
std::map<std::string, Trials> try_features(const Scorer& scorer, std::vector<expr::Values> sample,
                                           std::size_t count);

/// The largest changes come first.
std::vector<Comparison::Feature> compare_effects(const std::map<std::string, Trials>& before,
                                                 const std::map<std::string, Trials>& after);

}  // namespace onnx2expr::importer

#pragma once

#include "expr/application/reached_cost.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

/// Estimates the `onnx()`, `lightgbm()` and `xgboost()` of the package at `root`, each file once.
expr::ImportEstimator import_estimator(const std::filesystem::path& root);

/// What the model's phase, or else the model, reaches outside the model itself. `schema` is the
/// one that the program was converted for.
expr::ReachedCost cost_beyond(const expr::Program& program, const Schema& schema,
                              const std::filesystem::path& root);

}  // namespace onnx2expr::importer

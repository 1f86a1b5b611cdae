#pragma once

#include "importer/graph/node.h"
#include "importer/trees/ensemble.h"

/// Both throw Error unless every index in the attributes is in range.
namespace onnx2expr::importer {

/// TreeEnsembleRegressor and TreeEnsembleClassifier, whose leaves' attributes start with `prefix`.
Ensemble read_legacy_ensemble(const Node& n, const std::string& prefix, std::int64_t features,
                              std::int64_t targets);

/// TreeEnsemble.
Ensemble read_ensemble(const Node& n, std::int64_t features, std::int64_t targets);

/// A list of numbers that may also be given as a tensor, under its name and "_as_tensor".
std::vector<double> read_reals(const Node& n, const std::string& name);

}  // namespace onnx2expr::importer

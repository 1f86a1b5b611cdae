#pragma once

#include "importer/boosters/booster.h"
#include "importer/onnx/graph_writer.h"

namespace onnx2expr::importer {

/// The sum of a booster's trees for each target, without those that are a single leaf, which go
/// into `bases`. Nothing if there are no others. `column_names` gets a name for each column of the
/// TreeEnsemble, and `training_rows` a count for each of its splits.
std::optional<std::string> write_trees(GraphWriter& graph, const Booster& booster,
                                       const std::string& row, std::vector<double>& bases,
                                       Strings& column_names, std::vector<float>& training_rows);

/// NaN in the place of the number that the booster takes for missing.
std::string with_missing_as_nan(GraphWriter& graph, const Booster& booster, const std::string& x,
                                const std::string& name);

}  // namespace onnx2expr::importer

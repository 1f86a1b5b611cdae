#pragma once

#include "importer/boosters/booster.h"
#include "importer/onnx/graph_writer.h"

namespace onnx2expr::importer {

/// The row of the bins of a booster's statistics. `row` has its features, with categories as their
/// codes, and NaN for an unknown one.
std::string write_statistics(GraphWriter& graph, const Booster& booster, const std::string& row);

}  // namespace onnx2expr::importer

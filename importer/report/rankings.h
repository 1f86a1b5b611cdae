#pragma once

#include "importer/report/reports.h"
#include "importer/report/scored_log.h"

namespace onnx2expr::importer {

/// Fills in all that follows from the order of each query's hits under the two models.
void compare_rankings(const ScoredLog& before, const std::vector<double>& new_scores,
                      Comparison& result);

}  // namespace onnx2expr::importer

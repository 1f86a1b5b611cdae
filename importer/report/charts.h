#pragma once

#include <nlohmann/json.hpp>

#include "importer/report/reports.h"

/// Where the marks of a chart go, in percent of its plot from the top left. The templates draw
/// them.
namespace onnx2expr::importer {

/// `points` with `x` and `y`, and the `x_ticks` and `y_ticks` with `at` and `text`.
nlohmann::json scatter_plot(const std::vector<std::pair<double, double>>& points);

/// `bars` with their `x`, `width`, `height`, `side` and `title`, and ticks as above.
nlohmann::json histogram_of_rank_changes(const std::map<std::int64_t, std::int64_t>& counts);

}  // namespace onnx2expr::importer

#pragma once

#include <optional>
#include <vector>

namespace onnx2expr::importer {

struct HitScores {
  double expected;
  double actual;
};

/// The best rank, from 1, at which `actual` puts another hit than `expected` does. Hits that tie in
/// either may stand in any order, and NaN ranks last, as in Vespa.
std::optional<int> first_changed_rank(std::vector<HitScores> hits);

}  // namespace onnx2expr::importer

#include "importer/verify/order.h"

#include <algorithm>
#include <cmath>

namespace onnx2expr::importer {

std::optional<int> first_changed_rank(std::vector<HitScores> hits) {
  for (HitScores& hit : hits) {
    for (double* score : {&hit.expected, &hit.actual})
      *score = std::isnan(*score) ? -HUGE_VAL : *score;
  }
  std::ranges::sort(hits, std::greater(),
                    [](const HitScores& hit) { return std::pair(hit.expected, hit.actual); });
  std::optional<int> first;
  double best_below = -HUGE_VAL;
  for (auto rank = static_cast<int>(hits.size()); rank > 0; --rank) {
    if (hits[rank - 1].actual < best_below) first = rank;
    best_below = std::max(best_below, hits[rank - 1].actual);
  }
  return first;
}

}  // namespace onnx2expr::importer

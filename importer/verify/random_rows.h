#pragma once

#include <cstdint>

#include "importer/rows/rows.h"
#include "importer/verify/interesting_values.h"

namespace onnx2expr::importer {

struct Sampling {
  int count = 0;
  std::uint64_t seed = 0;
  /// ONNX Runtime crashes on an integer that is divided by zero. With this, the ids start at 1 and
  /// no row is fully masked.
  bool avoid_zero = false;
};

/// Seeded inputs that suit a model: ids that its tables have, very large ones if it hashes them,
/// masks of 0 and 1, known and unseen categories, and for trees values on and beside their
/// thresholds, and NaN. `runtime` finds the largest valid ids, by what it accepts.
void draw_rows(const InterestingValues& interesting, const Columns& columns, const Runtime& runtime,
               const Sampling& sampling, const RowSink& sink);

}  // namespace onnx2expr::importer

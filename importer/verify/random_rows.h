#pragma once

#include <cstdint>

#include "importer/onnx/model.h"
#include "importer/verify/rows.h"

namespace onnx2expr::importer {

/// Seeded inputs that suit a model: ids that its tables have, masks of 0 and 1, known and unseen
/// categories, and for trees values on and beside their thresholds, and NaN.
///
/// `runtime` finds the largest valid ids, by what it accepts. It crashes on an integer that is
/// divided by zero, so with `avoid_zero` the ids start at 1.
std::vector<Row> random_rows(const model::Model& model, const Columns& columns,
                             const Runtime& runtime, int count, std::uint64_t seed,
                             bool avoid_zero);

}  // namespace onnx2expr::importer

#pragma once

#include "importer/builder/builder.h"
#include "importer/trees/ensemble.h"

namespace onnx2expr::importer {

/// The backend's forest evaluators compare floats. For a large ensemble over one row of doubles,
/// this gives each threshold a float of its own, near it and in the same order, and returns the row
/// of floats that lie between those as the features lie between the thresholds. Every test then
/// decides as before. Otherwise it returns `rows`, and leaves the ensemble.
Value compare_in_float(Ensemble& ensemble, const Value& rows);

}  // namespace onnx2expr::importer

#pragma once

#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// tf2onnx sums segments through a table of positions that is as wide as the largest segment, and
/// whose spare cells point at a row of zeros. A wider table gives the same sums, so this fixes its
/// width at the number of all rows. Throws Error.
void fix_width_of_segments(model::GraphDef& graph);

}  // namespace onnx2expr::importer

#pragma once

#include "expr/optimize/driver.h"

namespace onnx2expr::expr {

/// The rules of each stage.
std::vector<Rules> stages();

/// Makes the graph under `roots` ready to cut.
Optimized optimize(Graph& graph, const Ids& roots, const Target& target);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

struct Optimization {
  bool enabled = true;
};

/// Makes the graph ready to emit, and updates `roots`.
void optimize(Graph& graph, Ids& roots, const Optimization& settings);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

enum class Optimization : std::uint8_t {
  none,
  portable,
  backend,  ///< Also allows forms that lose NaN in the container.
};

/// Makes the graph ready to emit, and updates `roots`. Returns whether the result is right only in
/// the backend.
bool optimize(Graph& graph, Ids& roots, Optimization level);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/optimize/driver.h"

namespace onnx2expr::expr {

enum class Optimization : std::uint8_t {
  none,
  portable,
  backend,  ///< Also allows forms that lose NaN in the container.
};

/// The rules of each stage.
std::vector<Rules> stages_of(Optimization level);

/// Makes the graph under `roots` ready to cut.
Optimized optimize(Graph& graph, const Ids& roots, Optimization level);

}  // namespace onnx2expr::expr

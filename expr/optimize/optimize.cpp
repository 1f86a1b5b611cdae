#include "expr/optimize/optimize.h"

#include "expr/optimize/rounding.h"

namespace onnx2expr::expr {

void optimize(Graph& graph, Ids& roots, const Optimization&) { settle_rounding(graph, roots); }

}  // namespace onnx2expr::expr

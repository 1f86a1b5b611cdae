#pragma once

#include "expr/ir/graph.h"
#include "importer/builder/layout.h"

namespace onnx2expr::importer {

/// A generator that reads `source` through `layout`, with the dimension `names[i]` for each axis
/// that varies. Its whole body is one peek that is always in range, which the backend resolves
/// when it sets up: into a table of offsets, or into nothing if the cells are contiguous.
expr::Id generate_view(expr::Graph& graph, expr::Id source, const Layout& layout,
                       const expr::Names& names);

}  // namespace onnx2expr::importer

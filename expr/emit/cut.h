#pragma once

#include <string>
#include <vector>

#include "expr/ir/graph.h"
#include "expr/syntax/division.h"

namespace onnx2expr::expr {

/// A graph as functions.
struct Cuts {
  Ids roots;
  Ids nodes;  ///< All under the roots, children first.
  std::vector<bool> is_function;
  Division division;
  int levels = 0;  ///< Of operations, along the longest path.
};

/// Decides which nodes become functions: the roots, shared values, what is peeked at or tested by
/// a forest, work that needs no document, large layers, and whatever keeps nesting in bounds.
/// Throws Error.
Cuts cut(const Graph& graph, const Ids& roots);

/// The same, with a function for each value that the backend may compute for a global phase.
Cuts cut_for_profile(Graph& graph, const Ids& roots);

}  // namespace onnx2expr::expr

#pragma once

#include <string>
#include <unordered_map>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// The text that stands for a node: a function's name, or `constant(name)`.
using References = std::unordered_map<Id, std::string>;

/// The expression of one function, on one line. Nodes below `root` that have a reference are
/// printed as that reference.
std::string print(const Graph& graph, Id root, const References& references);

/// A number as an expression that survives deployment, infinities and NaN included.
std::string print_number(double value);

}  // namespace onnx2expr::expr

#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "expr/ir/graph.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// A value that must have a function of its own.
struct Root {
  Id id;
  std::string label;
};

/// Comments for the functions that are named after a label.
using Comments = std::unordered_map<std::string, std::string>;

/// Cuts the graph under `roots` into functions, and adds them and their constants to `program`,
/// whose name is their prefix. Returns the name of each root's function. Throws TooDeep.
Names emit(const Graph& graph, const std::vector<Root>& roots, const Comments& comments,
           Program& program);

}  // namespace onnx2expr::expr

#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "expr/emit/cut.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// Comments for the functions that are named after a label.
using Comments = std::unordered_map<std::string, std::string>;

/// What functions and constants are named after.
struct Naming {
  std::string prefix;
  Names root_labels;
  Names taken;
  const Comments& comments;
};

/// The part of a Program that comes from the graph.
struct Code {
  std::vector<Constant> constants;
  std::vector<Function> functions;
  Names roots;  ///< The function of each.
  bool use_fast_forest = false;
  std::map<std::string, std::string> marked;  ///< The function of each Op::function, by its label.
};

Code emit(Graph& graph, const Cuts& cuts, const Naming& naming);

/// A program for our own evaluators, whose outputs have these names. Throws Error.
Program program_of(Graph& graph, const Ids& roots, const Names& outputs);

}  // namespace onnx2expr::expr

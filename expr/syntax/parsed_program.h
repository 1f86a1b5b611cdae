#pragma once

#include <string>
#include <vector>

#include "expr/ir/graph.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// A program as the backend reads it from its text, in which functions refer to each other by name.
struct ParsedProgram {
  struct Function {
    std::string name;
    Id root;
    std::vector<std::string> hazards;
  };

  /// Parses every function, and checks it against its stated type. Throws Error.
  explicit ParsedProgram(const Program& program);

  Graph graph;
  std::vector<Function> functions;
};

}  // namespace onnx2expr::expr

#pragma once

#include <set>

#include "expr/emit/cut.h"

namespace onnx2expr::expr {

/// Explains the forms that a reviewer would wonder about, each once.
class Reasons {
 public:
  Reasons(Graph& graph, const Cuts& cuts) : graph_(graph), cuts_(cuts) {}

  /// A line for each such form in a function's own text that no earlier call has explained.
  Names first_in(Id function);

 private:
  Graph& graph_;
  const Cuts& cuts_;
  std::set<std::string_view> given_;
};

}  // namespace onnx2expr::expr

#pragma once

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// The Side of each node of a graph that may still grow.
class Sides {
 public:
  explicit Sides(const Graph& graph) : graph_(graph) {}
  Side operator[](Id id);

 private:
  const Graph& graph_;
  std::vector<Side> sides_;
};

}  // namespace onnx2expr::expr

#pragma once

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// What a value depends on, and so how often Vespa computes a function that holds it.
enum class Side : std::uint8_t { constant, query, document };

Side side_of_feature(std::string_view name);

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

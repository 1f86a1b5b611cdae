#pragma once

#include <optional>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// `reduce(input * weights, sum, dimension)`, with constant weights.
struct DenseLayer {
  static std::optional<DenseLayer> match(Graph& graph, Id id);
  Id build(Graph& graph) const;

  Id input;
  Id weights;
  std::string dimension;
  /// Whether the input goes through `a * 0 + a` first, as it does in layers that were merged.
  bool reads_infinity_as_nan = false;
};

/// The Op::constant that a node is, perhaps under other names in the same order.
std::optional<Id> constant_under(const Graph& graph, Id id);

}  // namespace onnx2expr::expr

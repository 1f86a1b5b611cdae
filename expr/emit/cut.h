#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// The expressions are deeper than Vespa allows, however they are cut.
class TooDeep : public std::runtime_error {
 public:
  TooDeep(const std::string& reason, std::string at)
      : std::runtime_error(reason), label(std::move(at)) {}

  std::string label;  ///< Of the node at which the limit is passed.
};

/// Decides which nodes become functions: the roots, shared values, what is peeked at or tested by
/// a forest, work that needs no document, large layers, and whatever keeps nesting in bounds.
/// Throws TooDeep.
std::vector<bool> cut_into_functions(const Graph& graph, std::span<const Id> roots);

}  // namespace onnx2expr::expr

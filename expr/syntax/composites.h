#pragma once

#include <string_view>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// An operation that deployment expands into primitives. Its tensors come first, and then its
/// dimensions.
struct Composite {
  std::string_view name;
  std::size_t tensors;
  bool takes_one_dimension;  ///< Otherwise any number.
  Id (*expand)(Graph& graph, const Ids& tensors, const Names& dimensions);
};

/// Null if there is none of that name.
const Composite* find_composite(std::string_view name);

/// `top(count, tensor)`
Id largest_cells(Graph& graph, Id tensor, Id count);
/// `unpack_bits`, in the form that the backend has a kernel for. Throws Error.
Id unpacked_bits(Graph& graph, Id bytes, CellType cell, bool is_highest_first = true);
/// `range` or `diag`. `declaration` starts with the keyword.
std::optional<Id> named_generator(Graph& graph, std::string_view declaration, const Type& type);

/// The lambda's body for `abs`, `round`, `sign` or `square`, which only the container has.
std::optional<Id> container_function(Graph& graph, std::string_view name);

}  // namespace onnx2expr::expr

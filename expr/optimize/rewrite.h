#pragma once

#include <functional>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// Given a node, and the same node over its rewritten operands, returns what replaces it. The
/// replacement must have the node's type.
using Rule = std::function<Id(Id original, Id rebuilt)>;

/// Applies `rule` once to everything under `roots`, children first, and updates `roots`.
void rewrite(Graph& graph, Ids& roots, const Rule& rule);

/// For each node, how many times it is an operand under `roots`, or one of them.
std::vector<std::uint32_t> count_uses(const Graph& graph, std::span<const Id> roots);

/// What a value depends on, and so how often Vespa computes a function that holds it.
enum class Side : std::uint8_t { constant, query, document };

/// The Side of each node of the graph.
std::vector<Side> find_sides(const Graph& graph);

}  // namespace onnx2expr::expr

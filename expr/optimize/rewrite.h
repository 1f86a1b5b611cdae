#pragma once

#include <functional>
#include <unordered_set>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// One walk over a graph that replaces nodes, children first.
class Rewriter {
 public:
  /// Given a node over its rewritten operands, returns what replaces it, which must have its type.
  using Rule = std::function<Id(Id node)>;

  Rewriter(Graph& graph, Ids& roots) : graph_(graph), roots_(roots) {}

  /// Applies `rule` once to everything under the roots, and updates them.
  void run(const Rule& rule);
  /// The same for a rule that changes rounding, which is kept from all that feeds a step function.
  void run_where_rounding_is_free(const Rule& rule);

  /// The node that the rule was called for, as it was before this walk.
  Id original() const { return original_; }
  /// Whether a rewritten node has other users, so that it is computed whatever one of them does.
  bool is_shared(Id id) const { return shared_.contains(id); }

 private:
  Graph& graph_;
  Ids& roots_;
  Id original_ = 0;
  std::unordered_set<Id> shared_;
};

/// For each node, how many times it is an operand of `nodes`, or one of `roots`.
std::vector<std::uint32_t> count_uses(const Graph& graph, const Ids& nodes,
                                      std::span<const Id> roots);

/// For each node, whether it feeds an Op::exact marker along nodes that `passes` accepts.
std::vector<bool> find_exact(const Graph& graph, std::span<const Id> roots,
                             const std::function<bool(const Node&)>& passes);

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

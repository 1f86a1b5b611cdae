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

/// For each node, whether it feeds an Op::exact marker along nodes that `passes` accepts.
std::vector<bool> find_exact(const Graph& graph, std::span<const Id> roots,
                             const std::function<bool(const Node&)>& passes);

}  // namespace onnx2expr::expr

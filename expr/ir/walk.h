#pragma once

#include <functional>

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// One pass over all that the roots depend on, children first, which may replace each node.
class Walk {
 public:
  Walk(Graph& graph, Ids roots);

  /// `replace` gets a node over its replaced operands, and returns one of the same type.
  /// Returns the new roots.
  Ids run(const std::function<Term(Term)>& replace);

  // These speak of the graph as it was before the walk.

  Graph& graph() const { return graph_; }
  const Ids& nodes() const { return nodes_; }
  std::uint32_t uses(Id original) const { return uses_[original]; }
  /// The node that `replace` was called for.
  Id original() const { return original_; }
  /// For each node, whether it feeds an Op::exact marker along nodes that `passes` accepts.
  std::vector<bool> feeding_steps(const std::function<bool(const Node&)>& passes) const;

  // These speak of what `replace` has returned so far.

  bool has_returned(Id id) const { return id < new_uses_.size() && new_uses_[id] > 0; }
  /// Whether it has other users, so that it is computed whatever one of them does.
  bool is_shared(Term term) const { return has_returned(term.id()) && new_uses_[term.id()] > 1; }

 private:
  Graph& graph_;
  Ids roots_;
  Ids nodes_;
  std::vector<std::uint32_t> uses_;
  std::vector<std::uint32_t> new_uses_;
  Id original_ = 0;
};

/// The operations that a replacement makes needless, and those that it needs, children first.
/// Those that run less often than the replaced one, such as the query's, are left out.
struct Difference {
  Difference(Term old_term, Term new_term, const Walk& walk);

  Term before;
  Term after;
  Ids dropped;
  Ids added;
};

}  // namespace onnx2expr::expr

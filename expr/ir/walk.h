#pragma once

#include <functional>
#include <map>

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// One pass over all that the roots depend on, children first, which may replace each node.
class Walk {
 public:
  Walk(Graph& graph, Ids roots);

  /// `replace` gets a node over its replaced operands, and returns one of the same type.
  /// Returns the new roots. Unless they are the old ones, the walk cannot be run again.
  Ids run(const std::function<Term(Term)>& replace);

  // These speak of the graph as it was before the walk.

  Graph& graph() const { return graph_; }
  const Ids& roots() const { return roots_; }
  const Ids& nodes() const { return nodes_; }
  std::uint32_t uses(Id original) const { return original < uses_.size() ? uses_[original] : 0; }
  /// The node that `replace` was called for.
  Id original() const { return original_; }
  /// For each node, whether it feeds an Op::exact marker along nodes that `passes` accepts.
  std::vector<bool> feeding_steps(const std::function<bool(const Node&)>& passes) const;

  // These speak of the graph with the replacements so far.

  std::uint32_t present_uses(Id id) const { return id < present_.size() ? present_[id] : 0; }
  /// Whether it has other users, so that it is computed whatever one of them does.
  bool is_shared(Term term) const { return present_uses(term.id()) > 1; }

 private:
  /// Gives the users of `from`, whose operands are now those of `operands_of`, to `to`.
  void move_uses(std::uint32_t count, Id from, Id operands_of, Id to);

  Graph& graph_;
  Ids roots_;
  Ids nodes_;
  std::vector<std::uint32_t> uses_;
  std::vector<std::uint32_t> present_;
  Id original_ = 0;
};

/// The roots with some nodes replaced by others of the same types.
Ids substituted(Graph& graph, const Ids& roots, const std::map<Id, Id>& replacements);

/// Whether the backend may take it for a forest: it adds up at least that many `if`s, and nothing
/// else.
bool is_sum_of_branches(const Graph& graph, Id id, std::size_t fewest = 2);

/// None of a known term, which counts as weights of its own. A rename only names them.
inline std::span<const Id> operands_to_compute(const Graph& /*graph*/, const Node& node) {
  return node.is_known && node.op != Op::rename ? std::span<const Id>() : node.operands();
}

/// The nodes that a change makes needless, and those that it needs, children first.
struct Difference {
  /// Of replacing the term that a walk has come to.
  static Difference of(Term before, Term after, const Walk& walk);
  /// Of two sorted lists of nodes.
  static Difference between(const Ids& before, const Ids& after);

  Ids dropped;
  Ids added;
};

}  // namespace onnx2expr::expr

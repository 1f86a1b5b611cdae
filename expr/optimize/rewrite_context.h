#pragma once

#include <optional>

#include "expr/cost/saving.h"
#include "expr/ir/range.h"
#include "expr/optimize/target.h"
#include "expr/optimize/weights.h"

namespace onnx2expr::expr {

/// What `roots` depend on but for fallbacks, children first.
Ids usually_computed(const Graph& graph, const Ids& roots);
Ids served_among(const Ids& roots, const Target& target);

/// What rules and the driver may ask about the graph under some roots. Answers are found on demand.
class RewriteContext {
 public:
  RewriteContext(Graph& graph, Ids roots, const Target& target, Ranges& ranges, NewWeights& weights)
      : walk_(graph, std::move(roots)), target_(target), ranges_(ranges), weights_(weights) {}

  Walk& walk() { return walk_; }
  bool is_shared(Term term) const { return walk_.is_shared(term); }
  Range range(Term term) { return ranges_.of(term); }
  Term named(Term known, std::string label) { return weights_.named(known, std::move(label)); }

  /// How much an operation counts, by how often it is done.
  double share(Term term) const;
  /// For each document, if `after` replaces the term that the walk has come to.
  double saving(Term before, Term after) const;
  Term fastest(Term before, const std::vector<Term>& candidates) const;

  // These speak of the graph as it was before the walk.

  Ids served_roots() const { return served_among(walk_.roots(), target_); }
  const Ids& served_nodes();
  bool is_only_in_fallback(Id original);
  bool feeds_step(Id original);
  /// Whether the digits of its small cells count, and not just their distance from 0.
  bool shows_small_values(Id original);
  /// The one node that reads it.
  std::optional<Term> user_of(Id original);
  int levels_above(Id original);

 private:
  Walk walk_;
  const Target& target_;
  Ranges& ranges_;
  NewWeights& weights_;
  Ids served_;
  Ids usual_;
  Ids users_;
  std::vector<bool> feeds_step_;
  std::vector<bool> shows_small_values_;
  std::vector<int> levels_above_;
};

}  // namespace onnx2expr::expr

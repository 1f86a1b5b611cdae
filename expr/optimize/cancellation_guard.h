#pragma once

#include <optional>
#include <unordered_map>

#include "expr/optimize/rule.h"

namespace onnx2expr::expr {

/// Keeps rewrites from rounding differently where a constant may then cancel the leading digits.
///
/// The offset of a term is the sum of the sizes of all constants that are added in it, or right
/// after it, each times the factors that follow. No partial result is larger than the result plus
/// the offset, so a rewrite raises the error bound of a result of size 1 or more by a factor of at
/// most `1 + 2 * max_offset`. Where constants are rounded anew, large factors further on show that
/// the result may be smaller than 1, and lower the limit by as much.
class CancellationGuard {
 public:
  static constexpr double max_offset = 64;

  explicit CancellationGuard(const Walk& walk);

  /// For the node that the walk is at.
  bool survive(Term before, Term after, const Difference& difference, Changes changes);

 private:
  bool stays_small(Term original, std::optional<Term> offset, int steps, Changes changes);
  /// How much the constant factors between a node and the roots magnify an error, at least 1.
  double gain(Id original);

  const Walk& walk_;
  /// The users of each node that scale or shift it.
  std::unordered_multimap<Id, Id> steps_after_;
  std::vector<double> gains_;
};

}  // namespace onnx2expr::expr

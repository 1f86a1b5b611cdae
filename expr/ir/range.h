#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <unordered_map>

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// Bounds on the cells that are not NaN. Overflow is left out, so an infinite bound comes only
/// from a feature, a constant, or a pole such as that of `1 / x`.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  double magnitude() const { return std::max(-low, high); }
  bool is_finite() const { return std::isfinite(magnitude()); }
  Range within(Range other) const { return {std::max(low, other.low), std::min(high, other.high)}; }
};

/// Finds ranges on demand, and keeps them.
class Ranges {
 public:
  Range of(Term term);
  /// Adds what the term's formula does not show, such as the type of an integer feature.
  void assume(Id id, Range range) { assumed_.insert_or_assign(id, range); }

 private:
  /// `arguments` are those of the lambda that the term is part of. Outside one, the ranges of its
  /// operands must be known.
  Range derive(Term term, std::span<const Range> arguments = {}) const;

  std::unordered_map<Id, Range> known_;
  std::unordered_map<Id, Range> assumed_;
};

}  // namespace onnx2expr::expr

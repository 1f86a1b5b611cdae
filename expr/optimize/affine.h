#pragma once

#include <optional>

#include "expr/ir/walk.h"

namespace onnx2expr::expr {

/// `base + constant`, or the same with `-`, `*` or `/`.
struct ConstantStep {
  static constexpr int max_in_chain = 8;
  static std::optional<ConstantStep> of(Term term);
  bool shifts() const { return builtin == Builtin::add || builtin == Builtin::subtract; }

  Term base;
  Builtin builtin;
  Term constant;
};

/// `reduce(input * weights, sum, dimension) + bias`, whose weights and bias are terms of constants.
struct AffineLayer {
  /// Just the sum.
  static std::optional<AffineLayer> of(Term term);
  /// With the scales and shifts after it, as far as nothing else needs their results.
  static std::optional<AffineLayer> ending_at(Term term, const Walk& walk);
  /// With those before it too, unless they do not fit the weights.
  std::optional<AffineLayer> with_steps_before(const Walk& walk) const;

  Term term() const;

  Term input;
  Term weights;
  std::string dimension;
  std::optional<Term> bias = {};
  /// Whether the input goes through `a * 0 + a` first, as it does in layers that were merged.
  bool reads_infinity_as_nan = false;
};

}  // namespace onnx2expr::expr

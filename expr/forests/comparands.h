#pragma once

#include <map>

#include "expr/forests/target.h"
#include "expr/forests/thresholds.h"

namespace onnx2expr::expr {

/// What an ordered test reads.
struct Comparand {
  enum class Kind : std::uint8_t {
    floats,    ///< It is computed as a float.
    declared,  ///< Its field's type lets it be compared as a float.
    rounded,   ///< The model rounds a double to a float.
    doubles,
  };

  Kind kind;
  Term value;
  Term unrounded;      ///< Before any rounding to a float.
  const Scale* scale;  ///< Of doubles.
  double forests;      ///< How many test it, and so share the work on it.
};

/// Knows the features of all forests, since those of a model's classes share them.
class Comparands {
 public:
  Comparands(const Graph& graph, const Ids& forests, const ForestTarget& target);

  /// `original` is a feature of `forest`, and `value` what has become of it.
  Comparand of(const Forest& forest, Id original, Term value) const;

 private:
  struct Tested {
    double forests = 0;
    double largest_bound = 0;  ///< In size.
    std::optional<Scale> scale;
  };

  bool is_declared(Term value, const Tested& tested) const;

  const ForestTarget& target_;
  std::map<Id, Tested> tested_;
};

}  // namespace onnx2expr::expr

#pragma once

#include <span>

#include "expr/ir/term.h"

/// The fast forest rounds features and thresholds to floats, and the tree interpreter rounds
/// thresholds. These are the ways to have `x < bound` decided there as it is on doubles.
namespace onnx2expr::expr {

/// A float is below it just if it is below `bound`.
double float_threshold(double bound);
/// A double is below it just if, rounded to a float, it is below `bound`. It rounds to
/// float_threshold(bound), so it is right in the fast forest too, but for floats alone in the tree
/// interpreter.
double rounding_threshold(double bound);

/// Two floats around a bound. Outside them every engine decides alike; between them it is in doubt.
struct Band {
  static bool exists_for(double bound);
  explicit Band(double bound);

  double low;   ///< What is below this is below the bound.
  double high;  ///< What is not below this is not below the bound.
};

/// The score of a tree that is in doubt. No true score comes near it.
inline constexpr double score_of_doubt = 1e30;
/// `usual` unless a tree of the forest `witness` is in doubt. Only then is `exact` computed.
Term unless_in_doubt(Term witness, Term usual, Term exact);

/// The bounds that one feature of doubles is compared with, and a float for each, its mark.
class Scale {
 public:
  explicit Scale(std::vector<double> bounds);

  /// Whether the marks are the bounds' own floats. The feature then needs no search(), unless its
  /// Forest::coarse_key() is one of doubtful_keys().
  bool keeps_values() const { return keeps_values_; }
  std::vector<double> doubtful_keys() const;
  double mark_of(double bound) const;
  /// A float that is below each mark just if `feature` is below its bound. NaN stays NaN.
  Term search(Term feature) const;
  /// What it takes to make the feature fit for the marks.
  double nanoseconds() const;

 private:
  std::vector<double> bounds_;
  bool keeps_values_ = true;
};

/// For each feature, a function that every engine compares rightly with the marks of its scale.
std::vector<Term> fit_for_marks(std::span<const std::pair<Term, const Scale*>> features);

}  // namespace onnx2expr::expr

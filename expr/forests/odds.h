#pragma once

#include "expr/ir/forest.h"

namespace onnx2expr::expr {

/// The share of a split's training rows that passed its test, if the counts tell.
std::optional<double> share_that_passed(const Forest& forest, const Forest::Split& split);

/// How often each test would pass if every row met it, as it does in the fast forest.
///
/// The counts at one split describe only the rows that get there. So those of all the splits on a
/// feature are fitted with one rising curve. Without counts, the thresholds stand for quantiles.
class Odds {
 public:
  Odds(const Forest& forest, std::size_t features);

  /// `split` has a test that occurs in the forest.
  double of_passing(const Forest::Split& split) const;
  double of_rarer_side(const Forest::Split& split) const;

 private:
  /// The share that passes the tests with thresholds up to `bound`.
  struct Sample {
    double share() const { return passed / rows; }

    double bound = 0;
    double passed = 0;
    double rows = 0;
  };
  using Curve = std::vector<Sample>;

  static Curve rising_fit(Curve samples);
  static Curve guess(std::vector<double> bounds);

  std::vector<Curve> curves_;  ///< For each feature.
  std::vector<Sample> sets_;
};

}  // namespace onnx2expr::expr

#pragma once

#include "expr/forests/odds.h"

/// Which of the backend's three engines takes a forest, and how long each needs for it. Times are
/// in the nanoseconds of expr/cost/steps.h, and docs/performance.md has the method.
namespace onnx2expr::expr {

/// The fast forest has a quicker variant for trees up to this size.
inline constexpr int max_leaves_for_fast_forest = 64;
/// The tree interpreter takes no larger set.
inline constexpr std::size_t max_members_for_interpreter = 255;

/// What the engines' times depend on. The forest has only the importer's tests.
struct ForestSize {
  ForestSize(const Forest& forest, const Odds& odds, std::size_t feature_count);

  /// Whether the tree interpreter takes it from the compiler, unless it is written to prevent that.
  bool is_interpreted() const;
  /// What the fast forest gains on a feature if its tests that mostly fail read its negation.
  double gain_of_mirroring(std::size_t feature, double splits_per_test) const;

  struct Feature {
    double ordered_splits = 0;
    double failures = 0;           ///< Of those, for one row.
    double mirrored_failures = 0;  ///< If each failed on its rarer side.
  };

  double trees = 0;
  double leaves = 0;
  double most_leaves = 0;
  double mean_depths = 0;   ///< Of each tree's leaves, added up.
  double path = 0;          ///< The tests on one row's way through all trees.
  double sets_on_path = 0;  ///< Of more than two members.
  double members_on_path = 0;
  double set_failures = 0;  ///< If each failed on its rarer side.
  double sets = 0;
  std::vector<Feature> features;
};

/// `splits_per_test` is 2 if each ordered test is written as two.
double time_in_fast_forest(const ForestSize& size, bool mirrors, double splits_per_test);
double time_in_interpreter(const ForestSize& size);
double time_when_compiled(const ForestSize& size);
/// As Vespa's own `lightgbm()` and `xgboost()` run it.
double time_as_imported(const ForestSize& size, bool has_fast_forest);
/// The time for each document that is worth as much as the compiler's work at start-up.
double price_of_compiling(const ForestSize& size);

}  // namespace onnx2expr::expr

#include "expr/forests/engines.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace onnx2expr::expr {
namespace {

constexpr double feature_read = 4;
constexpr double fast_forest_call = 25;
constexpr double fast_feature = 25;
constexpr double fast_tree = 2;
constexpr double fast_failure = 0.8;
constexpr double max_leaves_for_slower_variant = 2048;
constexpr double slower_variant = 1.3;
constexpr double negation = 10;
constexpr double set_flag = 50;
constexpr double interpreted_level = 12;
constexpr double interpreted_member = 1;
constexpr double bit_test = 20;
constexpr double compiled_level = 10;
// The processor learns the branches of a short path, and the loops over a few features.
constexpr double path_that_is_learnt = 230;
constexpr double features_that_are_not_learnt = 45;
constexpr double least_fast_feature = 10;
// LLVM takes a second over 5,000 leaves. That counts for more where Vespa itself would not compile.
constexpr double price_of_leaf = 0.03;
constexpr double price_of_leaf_to_interpret = 1;

double features_read(const ForestSize& size) {
  return static_cast<double>(std::ranges::count_if(
      size.features, [](const ForestSize::Feature& each) { return each.ordered_splits > 0; }));
}

}  // namespace

ForestSize::ForestSize(const Forest& forest, const Odds& odds, std::size_t feature_count)
    : trees(static_cast<double>(forest.roots.size())), features(feature_count) {
  std::set<std::uint32_t> tested_sets;
  for (const std::uint32_t root : forest.roots) {
    double own_leaves = 0;
    double depths = 0;
    const auto visit = [&](const auto& self, std::uint32_t index, int depth, double reach) -> void {
      const Forest::Split& split = forest.splits[index];
      if (split.is_leaf()) {
        ++own_leaves;
        depths += depth;
        return;
      }
      path += reach;
      const double failing = 1 - odds.of_passing(split);
      if (split.test == Forest::Test::member) {
        tested_sets.insert(split.set);
        sets_on_path += forest.sets[split.set].size() > 2 ? reach : 0;
        members_on_path += reach * static_cast<double>(forest.sets[split.set].size());
        set_failures += std::min(failing, 1 - failing);
      } else {
        Feature& feature = features[split.feature];
        ++feature.ordered_splits;
        feature.failures += failing;
        feature.mirrored_failures += std::min(failing, 1 - failing);
      }
      const double share = share_that_passed(forest, split).value_or(0.5);
      self(self, split.if_true, depth + 1, reach * share);
      self(self, split.if_false, depth + 1, reach * (1 - share));
    };
    visit(visit, root, 0, 1);
    leaves += own_leaves;
    most_leaves = std::max(most_leaves, own_leaves);
    mean_depths += depths / own_leaves;
  }
  sets = static_cast<double>(tested_sets.size());
}

bool ForestSize::is_interpreted() const {
  // These are the backend's limits, less a little for the rounding of the sum.
  return leaves > 25'000 || (most_leaves > 12 && mean_depths > 2499.99);
}

double ForestSize::gain_of_mirroring(std::size_t feature, double splits_per_test) const {
  const Feature& own = features[feature];
  return ((own.failures - own.mirrored_failures) * splits_per_test * fast_failure) - fast_feature -
         negation;
}

double time_in_fast_forest(const ForestSize& size, bool mirrors, double splits_per_test) {
  const double feature =
      std::clamp(fast_feature * features_read(size) / features_that_are_not_learnt,
                 least_fast_feature, fast_feature);
  double time = fast_forest_call + (size.trees * fast_tree) + (features_read(size) * feature) +
                (size.sets * (set_flag + fast_feature)) + (size.set_failures * fast_failure);
  for (std::size_t i = 0; i < size.features.size(); ++i) {
    const double gain = mirrors ? std::max(size.gain_of_mirroring(i, splits_per_test), 0.0) : 0;
    time += (size.features[i].failures * splits_per_test * fast_failure) - gain;
  }
  return time;
}

double time_in_interpreter(const ForestSize& size) {
  return (features_read(size) * feature_read) + (size.path * interpreted_level) +
         (size.members_on_path * interpreted_member);
}

double time_when_compiled(const ForestSize& size) {
  const double level = compiled_level * -std::expm1(-size.path / path_that_is_learnt);
  return (features_read(size) * feature_read) + (size.path * level) +
         (size.sets_on_path * bit_test);
}

double time_as_imported(const ForestSize& size, bool has_fast_forest) {
  if (has_fast_forest && size.sets == 0 && size.most_leaves <= max_leaves_for_slower_variant) {
    return time_in_fast_forest(size, false, 1) *
           (size.most_leaves > max_leaves_for_fast_forest ? slower_variant : 1);
  }

  return size.is_interpreted() ? time_in_interpreter(size) : time_when_compiled(size);
}

double price_of_compiling(const ForestSize& size) {
  return size.leaves * (size.is_interpreted() ? price_of_leaf_to_interpret : price_of_leaf);
}

}  // namespace onnx2expr::expr

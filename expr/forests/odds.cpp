#include "expr/forests/odds.h"

#include <algorithm>
#include <cmath>

namespace onnx2expr::expr {

std::optional<double> share_that_passed(const Forest& forest, const Forest::Split& split) {
  // Most exporters write a count of 1 for every node.
  const auto is_known = [&](double rows) { return rows > 0 && rows < split.rows; };
  const double passed = forest.splits[split.if_true].rows;
  const double failed = forest.splits[split.if_false].rows;
  if (!std::isfinite(split.rows)) return std::nullopt;
  if (is_known(passed)) return passed / split.rows;
  if (is_known(failed)) return 1 - (failed / split.rows);
  return std::nullopt;
}

Odds::Odds(const Forest& forest, std::size_t features)
    : curves_(features), sets_(forest.sets.size()) {
  std::vector<std::vector<double>> bounds(features);
  std::vector<int> tests_above(features);
  const auto visit = [&](const auto& self, std::uint32_t index) -> void {
    const Forest::Split& split = forest.splits[index];
    if (split.is_leaf()) return;
    const bool is_set = split.test == Forest::Test::member;
    if (!is_set) bounds[split.feature].push_back(split.value);
    // Under another test of the same feature, the share says little about all rows.
    const std::optional<double> share = share_that_passed(forest, split);
    if (share && tests_above[split.feature] == 0) {
      Sample& sample = is_set ? sets_[split.set] : curves_[split.feature].emplace_back(split.value);
      sample.passed += *share * split.rows;
      sample.rows += split.rows;
    }
    ++tests_above[split.feature];
    self(self, split.if_true);
    self(self, split.if_false);
    --tests_above[split.feature];
  };
  for (const std::uint32_t root : forest.roots) visit(visit, root);
  for (std::size_t i = 0; i < features; ++i) {
    curves_[i] =
        curves_[i].empty() ? guess(std::move(bounds[i])) : rising_fit(std::move(curves_[i]));
  }
}

/// Isotonic regression, by pooling the neighbours that are out of order.
Odds::Curve Odds::rising_fit(Curve samples) {
  std::ranges::stable_sort(samples, {}, &Sample::bound);
  Curve curve;
  for (Sample next : samples) {
    for (; !curve.empty() &&
           (curve.back().bound == next.bound || curve.back().share() >= next.share());
         curve.pop_back()) {
      next.passed += curve.back().passed;
      next.rows += curve.back().rows;
    }
    curve.push_back(next);
  }
  return curve;
}

/// Sparse counts are mostly 0, so only a negative threshold is taken to lie below most rows.
Odds::Curve Odds::guess(std::vector<double> bounds) {
  std::ranges::sort(bounds);
  const auto all = static_cast<double>(bounds.size());
  Curve curve;
  for (const double bound : bounds) {
    const double rank = static_cast<double>(curve.size()) + 0.5;
    curve.push_back({bound, bound < 0 ? rank : std::max(rank, all / 2), all});
  }
  return curve;
}

double Odds::of_passing(const Forest::Split& split) const {
  if (split.test == Forest::Test::member)
    return sets_[split.set].rows > 0 ? sets_[split.set].share() : 0.5;
  const Curve& curve = curves_[split.feature];
  return std::ranges::lower_bound(curve.begin(), curve.end() - 1, split.value, {}, &Sample::bound)
      ->share();
}

double Odds::of_rarer_side(const Forest::Split& split) const {
  const double share = of_passing(split);
  return std::min(share, 1 - share);
}

}  // namespace onnx2expr::expr

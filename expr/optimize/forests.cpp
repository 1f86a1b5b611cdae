#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "expr/cost/steps.h"
#include "expr/optimize/pieces.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// Fewer would not pay for one more feature.
constexpr double min_failures_saved = 120;

/// Some trees of a forest, over just the features that they read.
Term forest_of(Term whole, const std::vector<std::uint32_t>& roots) {
  const Forest& all = whole->forest();
  Forest some{.splits = {}, .sets = all.sets, .roots = {}};
  Ids features;
  std::map<std::uint32_t, std::uint32_t> slots;
  const auto copy = [&](const auto& self, std::uint32_t index) -> std::uint32_t {
    Forest::Split split = all.splits[index];
    if (split.test != Forest::Test::leaf) {
      const auto [slot, is_new] = slots.try_emplace(split.feature, features.size());
      if (is_new) features.push_back(whole->operands()[split.feature]);
      split.feature = slot->second;
      split.if_true = self(self, split.if_true);
      split.if_false = self(self, split.if_false);
    }
    some.splits.push_back(split);
    return static_cast<std::uint32_t>(some.splits.size() - 1);
  };
  for (const std::uint32_t root : roots) some.roots.push_back(copy(copy, root));
  return whole.at(whole.graph().forest(std::move(some), std::move(features)));
}

std::optional<Term> split_forest(Term term, RewriteContext& /*context*/) {
  const auto is_earlier = [&](Id feature) {
    return occasion_of(term.at(feature)) != Occasion::hit;
  };
  if (occasion_of(term) != Occasion::hit || std::ranges::none_of(term->operands(), is_earlier))
    return std::nullopt;
  std::vector<Dependencies> reads;
  for (const Forest::Split& split : term->forest().splits) {
    Dependencies own;
    if (split.test != Forest::Test::leaf) {
      own = term.at(term->operands()[split.feature])->dependencies;
      own.add(reads[split.if_true]);
      own.add(reads[split.if_false]);
    }
    reads.push_back(own);
  }
  std::map<Occasion, std::vector<std::uint32_t>> groups;
  for (const std::uint32_t root : term->forest().roots)
    groups[occasion_of(reads[root])].push_back(root);
  if (groups.size() == 1) return std::nullopt;
  std::optional<Term> total;
  for (const auto& [occasion, roots] : groups) {
    const Term part = [&] {
      const ScopedLabel label(
          term.graph(),
          term.graph().current_label() + (occasion == Occasion::hit ? "" : suffix_for(occasion)));
      return forest_of(term, roots);
    }();
    total = total ? plus(*total, part) : part;
  }
  return total;
}

/// The same decision on floats, by the opposite test of the negated feature.
Forest::Split mirrored(Forest::Split split, std::uint32_t negated) {
  using enum Forest::Test;
  split.test = split.test == less ? not_at_least : less;
  split.feature = negated;
  split.value = std::nextafter(static_cast<float>(-split.value), HUGE_VALF);
  std::swap(split.if_true, split.if_false);
  return split;
}

/// A threshold below the usual value mostly fails, and failures take the fast forest's time.
/// The usual value is taken to be the median threshold, but at most 0, as it is for sparse counts.
std::optional<Term> mirror_low_splits(Term term, RewriteContext& /*context*/) {
  const std::int64_t leaves = leaves_for_fast_forest(term->forest());
  if (leaves == 0 || leaves > max_leaves_for_fast_forest ||
      term->forest().share_of_failures < Forest().share_of_failures)
    return std::nullopt;
  Forest forest = term->forest();
  Ids features = term->children;
  std::vector<std::vector<Forest::Split*>> by_feature(features.size());
  double splits = 0;
  for (Forest::Split& split : forest.splits) {
    if (split.test == Forest::Test::leaf) continue;
    by_feature[split.feature].push_back(&split);
    ++splits;
  }
  double saved = 0;
  double added_features = 0;
  for (std::vector<Forest::Split*>& own : by_feature) {
    if (own.empty()) continue;
    const auto middle = own.begin() + (std::ssize(own) / 2);
    std::ranges::nth_element(own, middle, {}, &Forest::Split::value);
    const double usual = std::min((*middle)->value, 0.0);
    const auto all = static_cast<double>(own.size());
    std::erase_if(own, [&](const Forest::Split* split) {
      return split->value >= usual || split->value <= -std::numeric_limits<float>::max();
    });
    const auto low = static_cast<double>(own.size());
    saved += low * (all - low) / all;
    added_features += own.empty() ? 0 : 1;
  }
  // All or none, so that retraining does not change which features have a negation.
  if (saved == 0 || saved < added_features * min_failures_saved) return std::nullopt;
  for (std::size_t i = 0; i < by_feature.size(); ++i) {
    if (by_feature[i].empty()) continue;
    for (Forest::Split* split : by_feature[i]) *split = mirrored(*split, features.size());
    const ScopedLabel label(term.graph(), term.graph().label(features[i]) + "_negated");
    features.push_back(term.graph().function(times(term.at(features[i]), term.number(-1)).id()));
  }
  forest.share_of_failures -= saved / splits;
  return term.at(term.graph().forest(std::move(forest), std::move(features)));
}

}  // namespace

Rules mirroring_rules() {
  return {{"negative thresholds mirrored", Changes::nothing, {Op::forest}, mirror_low_splits}};
}

Rules forest_rules() {
  return {{"forest split by side", Changes::nothing, {Op::forest}, split_forest}};
}

}  // namespace onnx2expr::expr

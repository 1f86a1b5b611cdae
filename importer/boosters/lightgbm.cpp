#include "importer/boosters/lightgbm.h"

#include <cmath>

#include <ranges>
#include <set>
#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

constexpr double newest_lightgbm = 4;

Categories listed_categories(const BoosterJson& list) {
  Categories categories{{}, std::ranges::any_of(list, &BoosterJson::is_string)};
  for (const BoosterJson& category : list)
    categories.labels.push_back(
        json_label(category.is_boolean() ? BoosterJson(json_number(category)) : category));
  return categories;
}

/// The tree whose leaves are the coefficients of one feature, or with no feature the constants.
Booster::Tree part_of_linear_tree(Booster::Tree tree,
                                  const std::map<std::size_t, LinearLeaf>& linear,
                                  std::optional<std::int64_t> factor) {
  tree.factor = factor;
  const auto append = [&](const Booster::Fork& fork) {
    tree.forks.push_back(fork);
    return std::ssize(tree.forks) - 1;
  };
  for (const auto& [position, leaf] : linear) {
    const double fallback = factor ? 0 : tree.forks.at(position).value;
    Booster::Fork rest{.value = factor ? 0 : leaf.constant};
    for (const auto& [feature, coefficient] : leaf.terms)
      rest.value += feature == factor ? coefficient : 0;
    const bool needs_tests = rest.value != fallback;
    for (std::size_t i = 0; needs_tests && i < leaf.terms.size(); ++i) {
      // Only a missing value passes this test.
      rest = {.test = Booster::Test::less,
              .missing_is_true = true,
              .feature = leaf.terms[i].first,
              .if_true = append({.value = fallback}),
              .if_false = append(rest),
              .value = -infinity};
    }
    tree.forks.at(position) = rest;
  }
  return tree;
}

}  // namespace

Booster start_lightgbm(const LightGbmHeader& header) {
  using enum Booster::Link;
  Booster booster{Booster::Library::lightgbm};
  checked_width("features", static_cast<double>(header.features.size()));
  booster.features = header.features;
  std::ranges::transform(header.pandas_categories, std::back_inserter(booster.category_lists),
                         listed_categories);
  if (header.version.starts_with('v'))
    note_version(booster, {number_in(header.version.substr(1)).value_or(0)}, {newest_lightgbm});
  booster.bases.resize(checked_width("targets", header.targets));
  if (header.averages && header.trees > 0)
    booster.scale = header.targets / static_cast<double>(header.trees);
  const std::string_view objective = booster.objective = header.objective;
  // With an objective of the user's, LightGBM predicts the margin.
  booster.link =
      link_of(objective.empty() ? "custom" : objective.substr(0, objective.find(' ')),
              {{"regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
                objective.ends_with(" sqrt") ? signed_square : identity},
               {"binary cross_entropy multiclassova", sigmoid},
               {"poisson gamma tweedie", exp},
               {"multiclass", softmax},
               {"cross_entropy_lambda", softplus}});
  if (const std::size_t at = objective.find("sigmoid:"); at != std::string_view::npos) {
    const std::string_view rest = objective.substr(objective.find(':', at) + 1);
    booster.steepness = json_number(rest.substr(0, rest.find(' ')));
  }
  return booster;
}

Booster::Fork lightgbm_split(std::int64_t feature, double threshold, LightGbmMissing missing,
                             bool default_left) {
  // Its JSON has this for infinity.
  if (threshold >= 1e300) threshold = infinity;
  if (threshold >= -lightgbm_zero && threshold <= lightgbm_zero)
    threshold = threshold < 0 ? std::nextafter(-lightgbm_zero, -1) : lightgbm_zero;
  return {.test = Booster::Test::at_most,
          .reading = missing == LightGbmMissing::zero ? Booster::Reading::zero_is_missing
                                                      : Booster::Reading::plain,
          // A feature that was never missing in training is taken for 0 when it is.
          .missing_is_true = missing == LightGbmMissing::none ? threshold >= 0 : default_left,
          .default_is_true = default_left,
          .feature = feature,
          .value = threshold};
}

void add_lightgbm_tree(Booster& booster, std::size_t number, Booster::Tree tree,
                       const std::map<std::size_t, LinearLeaf>& linear) {
  tree.target = static_cast<std::int64_t>(number % booster.bases.size());
  std::set<std::int64_t> factors;
  for (const LinearLeaf& leaf : std::views::values(linear)) {
    for (const auto& [feature, coefficient] : leaf.terms) factors.insert(feature);
  }
  booster.add(part_of_linear_tree(tree, linear, std::nullopt));
  for (const std::int64_t factor : factors) booster.add(part_of_linear_tree(tree, linear, factor));
}

}  // namespace onnx2expr::importer

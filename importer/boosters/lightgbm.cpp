#include "importer/boosters/lightgbm.h"

#include <cmath>
#include <numeric>
#include <ranges>
#include <set>
#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

/// The features that take the lists, in order, if there is just one way for them to `fit`.
template <typename Fits>
std::optional<std::vector<std::size_t>> only_assignment(std::size_t features, std::size_t lists,
                                                        Fits fits) {
  std::vector<std::size_t> earliest;
  for (std::size_t feature = 0; feature < features && earliest.size() < lists; ++feature) {
    if (fits(feature, earliest.size())) earliest.push_back(feature);
  }
  if (earliest.size() < lists) return std::nullopt;
  for (std::size_t feature = features, list = lists; list > 0;) {
    if (fits(--feature, list - 1) && feature != earliest[--list]) return std::nullopt;
  }
  return earliest;
}

/// The file lists the categories of each pandas column that had some, but not which columns those
/// are. A categorical feature may have had plain integers, and an ordered one counts as a number.
std::vector<std::size_t> features_with_categories(const LightGbmHeader& header) {
  const BoosterJson& lists = header.pandas_categories;
  enum Leniency : std::uint8_t { same_count, categorical, any_codes, anything };
  for (const Leniency leniency : {categorical, same_count, any_codes, anything}) {
    const auto fits = [&](std::size_t feature, std::size_t list) {
      const LightGbmHeader::Seen& seen = header.seen[feature];
      const double last = static_cast<double>(lists.at(list).size()) - 1;
      if (seen.high < seen.low) return leniency == anything;
      if (leniency == same_count) return seen.is_categorical && seen.high == last;
      const bool has_codes =
          leniency >= any_codes && seen.low >= 0 && seen.high == std::floor(seen.high);
      return (seen.is_categorical || has_codes) && seen.high <= last;
    };
    if (auto features = only_assignment(header.seen.size(), lists.size(), fits))
      return std::move(*features);
  }
  throw unsupported("it cannot be told which features the {} lists of pandas_categorical belong to",
                    lists.size())
      .with_hint(
          "train with all categorical columns, and no others, of dtype 'category', or with plain "
          "integer codes");
}

void name_categories(Booster& booster, const LightGbmHeader& header) {
  for (std::size_t list = 0; const std::size_t position : features_with_categories(header)) {
    Booster::Feature& feature = booster.features[position];
    for (const BoosterJson& category : header.pandas_categories.at(list++)) {
      if (category.is_string())
        feature.texts.push_back(category);
      else
        feature.numbers.push_back(json_number(category));
    }
    if (!feature.texts.empty() && !feature.numbers.empty())
      throw unsupported("the categories of '{}' are both texts and numbers", feature.name)
          .with_hint("train with one kind");
  }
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
  checked_width("features", static_cast<double>(header.names.size()));
  if (header.seen.size() != header.names.size())
    throw invalid("it describes {} of {} features", header.seen.size(), header.names.size());
  for (const std::string& name : header.names) booster.features.push_back({name});
  name_categories(booster, header);
  booster.bases.resize(checked_width("targets", header.targets));
  if (header.averages && header.trees > 0)
    booster.scale = header.targets / static_cast<double>(header.trees);
  const std::string_view objective = booster.objective = header.objective;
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

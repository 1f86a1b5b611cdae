#include "importer/report/effects.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>

namespace onnx2expr::importer {
namespace {

using Change = Comparison::Feature::Change;
using Effect = Comparison::Feature::Effect;

// Retraining moves effects with a smaller share by chance.
constexpr double notable_share = 0.02;
constexpr double notable_factor = 2;
constexpr double clear_correlation = 0.5;
constexpr double mirror_correlation = 0.95;

double size_of(const Trials& trials) {
  return std::transform_reduce(trials.changes.begin(), trials.changes.end(), 0.0, std::plus(),
                               [](double change) { return std::abs(change); });
}

std::map<std::string, Effect> effects_of(const std::map<std::string, Trials>& features) {
  double total = 0;
  for (const Trials& trials : std::views::values(features)) total += size_of(trials);
  std::map<std::string, Effect> effects;
  for (const auto& [name, trials] : features)
    effects[name] = {total == 0 ? 0 : size_of(trials) / total, trials.direction};
  return effects;
}

/// It also shows a reversal for a text, a tensor, or a number whose best values are in the middle.
double correlation_of(const Trials& a, const Trials& b) {
  const auto product = [](const Trials& x, const Trials& y) {
    return std::inner_product(x.changes.begin(), x.changes.end(), y.changes.begin(), 0.0);
  };
  const double norms = std::sqrt(product(a, a)) * std::sqrt(product(b, b));
  return norms == 0 ? 0 : product(a, b) / norms;
}

Change change_of(Effect before, Effect after, double correlation) {
  const bool turns =
      std::min(std::abs(before.direction), std::abs(after.direction)) > clear_correlation &&
      before.direction * after.direction < 0;
  const bool is_notable = std::max(before.share, after.share) >= notable_share;
  if (correlation < -mirror_correlation ||
      (is_notable && (turns || correlation < -clear_correlation)))
    return Change::reversed;
  if (after.share == 0 && before.share > 0) return Change::inactive;
  if (std::abs(after.share - before.share) < notable_share) return Change::unchanged;
  return after.share >= before.share * notable_factor   ? Change::stronger
         : before.share >= after.share * notable_factor ? Change::weaker
                                                        : Change::unchanged;
}

}  // namespace

std::map<std::string, Trials> try_features(const Scorer& scorer, std::vector<expr::Values> sample,
                                           std::size_t count) {
  std::mt19937_64 random;  // NOLINT(cert-*, *-random-generator-seed): the same for both models
  const std::vector<BoundFeature> features = scorer.bound_features(sample.at(0));
  std::map<std::string, Trials> results;
  for (std::size_t trial = 0; trial < count; ++trial) {
    expr::Values& hit = sample[random() % sample.size()];
    expr::Values& other = sample[random() % sample.size()];
    const std::optional<double> score = scorer.score(hit);
    for (const BoundFeature& feature : features) {
      Trials& trials = results[feature.name];
      trials.changes.push_back(0);
      const std::string& part = feature.parts[0];
      if (!score || !hit.contains(part) || !other.contains(part) || !feature.differs(hit, other))
        continue;
      const double step = feature.number_in(other) - feature.number_in(hit);
      feature.exchange(hit, other);
      const double change = trials.changes.back() = scorer.score(hit).value_or(*score) - *score;
      feature.exchange(hit, other);
      trials.direction += step > 0 ? change : step < 0 ? -change : 0;
    }
  }
  for (Trials& trials : std::views::values(results)) {
    if (const double size = size_of(trials); size > 0) trials.direction /= size;
  }
  return results;
}

std::vector<Comparison::Feature> compare_effects(const std::map<std::string, Trials>& before,
                                                 const std::map<std::string, Trials>& after) {
  const std::map<std::string, Effect> old_effects = effects_of(before);
  const std::map<std::string, Effect> new_effects = effects_of(after);
  std::vector<Comparison::Feature> features;
  for (const auto& [name, effect] : old_effects) {
    if (!after.contains(name)) {
      features.push_back({name, Change::dropped, effect, std::nullopt});
      continue;
    }
    const Effect& now = new_effects.at(name);
    features.push_back({name,
                        change_of(effect, now, correlation_of(before.at(name), after.at(name))),
                        effect, now});
  }
  for (const auto& [name, effect] : new_effects) {
    if (!before.contains(name)) features.push_back({name, Change::added, std::nullopt, effect});
  }
  std::ranges::stable_sort(features, {}, [](const Comparison::Feature& feature) {
    const double share =
        std::max(feature.before.value_or(Effect()).share, feature.after.value_or(Effect()).share);
    return std::tuple(feature.change != Change::reversed, feature.change == Change::unchanged,
                      -share);
  });
  return features;
}

}  // namespace onnx2expr::importer

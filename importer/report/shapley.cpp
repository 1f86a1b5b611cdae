#include "importer/report/shapley.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <span>

#include <boost/math/special_functions/binomial.hpp>

#include "importer/report/statistics.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t always_exact = 12;
constexpr std::size_t most_for_exact = 16;
constexpr std::int64_t fewest_pairs = 8;
constexpr std::int64_t most_pairs = 1000;

/// By the bits of each coalition's members. Nothing if one has no value.
std::optional<std::vector<double>> values_of_coalitions(const Game& game) {
  std::vector<double> values(std::size_t{1} << game.players);
  bool has_gaps = false;
  // In a Gray code, each coalition differs from the one before by one player.
  for (std::size_t step = 0; step < values.size(); ++step) {
    if (step > 0) game.toggle(std::countr_zero(step));
    const std::optional<double> value = game.value();
    values[step ^ (step >> 1U)] = value.value_or(0);
    has_gaps |= !value;
  }
  if (game.players > 0) game.toggle(game.players - 1);
  return has_gaps ? std::nullopt : std::optional(std::move(values));
}

ShapleyValues exact_values(const std::vector<double>& coalitions, std::size_t players) {
  std::vector<double> weights;
  for (std::size_t others = 0; others < players; ++others) {
    weights.push_back(1 / (static_cast<double>(players) *
                           boost::math::binomial_coefficient<double>(players - 1, others)));
  }
  ShapleyValues result{std::vector<double>(players), std::vector<double>(players)};
  for (std::size_t player = 0; player < players; ++player) {
    const std::size_t bit = std::size_t{1} << player;
    for (std::size_t others = 0; others < coalitions.size(); ++others) {
      if ((others & bit) != 0) continue;
      result.values[player] +=
          weights[std::popcount(others)] * (coalitions[others | bit] - coalitions[others]);
    }
  }
  return result;
}

/// Toggles the players in their order, and adds each one's step times `weight` to its part.
/// Returns whether every coalition on the way had a value.
bool walk(const Game& game, std::span<const std::size_t> order, double weight,
          std::vector<double>& parts) {
  double last = game.value().value();
  bool is_complete = true;
  for (std::size_t first = 0, end = 1; end <= order.size(); ++end) {
    game.toggle(order[end - 1]);
    const std::optional<double> value = game.value();
    is_complete &= value.has_value();
    if (!value) continue;
    for (const std::size_t player : order.subspan(first, end - first))
      parts[player] += weight * (*value - last) / static_cast<double>(end - first);
    last = *value;
    first = end;
  }
  return is_complete;
}

/// All players join in a random order, and then leave in the same order. That stands for the
/// reverse order too, and the errors of the two largely cancel.
ShapleyValues sampled_values(const Game& game, std::int64_t pairs) {
  std::mt19937_64 random;  // NOLINT(cert-*, *-random-generator-seed): every run gives the same
  std::vector<std::size_t> order(game.players);
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::vector<double>> samples(game.players);
  ShapleyValues result{{}, {}, 2 * pairs};
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    std::ranges::shuffle(order, random);
    std::vector<double> parts(game.players);
    result.has_gaps |= !walk(game, order, 0.5, parts);
    result.has_gaps |= !walk(game, order, -0.5, parts);
    for (std::size_t player = 0; player < game.players; ++player)
      samples[player].push_back(parts[player]);
  }
  for (const std::vector<double>& own : samples) {
    const Comparison::Mean mean = mean_of(own);
    result.values.push_back(mean.value);
    result.errors.push_back(mean.margin.value_or(0));
  }
  return result;
}

}  // namespace

ShapleyValues shapley_values(const Game& game, std::int64_t evaluations) {
  if (game.players <= always_exact ||
      (game.players <= most_for_exact && (std::int64_t{1} << game.players) <= evaluations)) {
    if (const auto coalitions = values_of_coalitions(game))
      return exact_values(*coalitions, game.players);
  }
  const auto for_each_pair = 2 * (static_cast<std::int64_t>(game.players) + 1);
  return sampled_values(game, std::clamp(evaluations / for_each_pair, fewest_pairs, most_pairs));
}

}  // namespace onnx2expr::importer

#include "importer/boosters/vespa_import.h"

#include <fmt/ranges.h>
#include <cmath>
#include <map>
#include <random>
#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

constexpr int trials_of_each_cause = 200;

enum class Engine : std::uint8_t { library, vespa };
/// Of a feature that has a list of categories, the position in it.
using FeatureRow = std::vector<double>;

bool passes(const Booster& booster, const Booster::Tree& tree, const Booster::Fork& fork, double x,
            Engine engine) {
  const bool is_library = engine == Engine::library;
  if (is_library && booster.library != Booster::Library::lightgbm) x = static_cast<float>(x);
  if (std::isnan(x) || (is_library && fork.reading == Booster::Reading::zero_is_missing &&
                        std::abs(x) <= lightgbm_zero))
    return is_library ? fork.missing_is_true : fork.default_is_true;
  if (fork.test == Booster::Test::member)
    return std::ranges::count(tree.sets[static_cast<std::size_t>(fork.value)], x) > 0;
  return is_library && fork.test == Booster::Test::at_most ? x <= fork.value : x < fork.value;
}

/// The forks that a row meets, and last its leaf.
std::vector<const Booster::Fork*> path_of(const Booster& booster, const Booster::Tree& tree,
                                          const FeatureRow& row, Engine engine) {
  std::vector<const Booster::Fork*> path = {tree.forks.data()};
  while (path.back()->test != Booster::Test::leaf) {
    const Booster::Fork& fork = *path.back();
    path.push_back(
        &tree.forks[passes(booster, tree, fork, row[fork.feature], engine) ? fork.if_true
                                                                           : fork.if_false]);
  }
  return path;
}

double score_of(const Booster& booster, const FeatureRow& row, Engine engine) {
  using Link = Booster::Link;
  const bool is_library = engine == Engine::library;
  double sum = 0;
  for (const Booster::Tree& tree : booster.trees)
    sum += path_of(booster, tree, row, engine).back()->value;
  // Vespa takes the base score back only through a sigmoid.
  if (booster.library != Booster::Library::lightgbm)
    return sum + (!is_library && booster.link == Link::exp ? std::exp(booster.bases[0])
                                                           : booster.bases[0]);
  const double x = is_library ? sum * booster.scale * booster.steepness : sum;
  if (booster.link == Link::sigmoid) return 1 / (1 + std::exp(-x));
  if (booster.link == Link::exp) return std::exp(x);
  if (is_library && booster.link == Link::softplus) return std::log1p(std::exp(x));
  return is_library && booster.link == Link::signed_square ? x * std::abs(x) : x;
}

/// The same rows on every run.
class TrialRows {
 public:
  explicit TrialRows(const Booster& booster) : booster_(booster) {
    for (const Booster::Tree& tree : booster.trees) {
      for (const Booster::Fork& fork : tree.forks) {
        if (fork.test == Booster::Test::leaf || fork.feature < 0 ||
            fork.feature >= std::ssize(booster.features))
          continue;
        std::vector<double>& own = values_[fork.feature];
        const double gap = (std::abs(fork.value) + 1) / 1013;
        if (fork.test == Booster::Test::member)
          std::ranges::copy(tree.sets[static_cast<std::size_t>(fork.value)],
                            std::back_inserter(own));
        else if (std::isfinite(gap))
          own.insert(own.end(), {fork.value - gap, fork.value + gap});
      }
    }
  }

  FeatureRow ordinary() {
    FeatureRow row(booster_.features.size(), 1);
    for (const auto& [feature, values] : values_)
      row[feature] = values.empty() ? 1 : values[random_() % values.size()];
    return row;
  }

  /// A test of a number in some tree. Null if the one that is drawn is not that.
  const Booster::Fork* split_met_by(const FeatureRow& row) {
    if (booster_.trees.empty()) return nullptr;
    const auto path =
        path_of(booster_, booster_.trees[random_() % booster_.trees.size()], row, Engine::library);
    const Booster::Fork* fork = path[random_() % std::max<std::size_t>(path.size() - 1, 1)];
    return fork->test == Booster::Test::leaf || fork->test == Booster::Test::member ||
                   std::isinf(fork->value)
               ? nullptr
               : fork;
  }

  std::string text_of(const FeatureRow& row) const {
    Strings cells;
    for (const auto& [position, values] : values_) {
      const Booster::Feature& feature = booster_.features[position];
      const double x = row[position];
      const auto& [labels, are_texts] = feature.categories;
      if (!(x >= 0 && x < static_cast<double>(labels.size())))
        cells.push_back(fmt::format("{}={}", feature.name, x));
      else if (const std::string& label = labels[static_cast<std::size_t>(x)]; are_texts)
        cells.push_back(fmt::format("{}={:?}", feature.name, label));
      else
        cells.push_back(fmt::format("{}={}", feature.name, label));
    }
    return fmt::format("{}", fmt::join(cells, " "));
  }

 private:
  const Booster& booster_;
  std::map<std::int64_t, std::vector<double>> values_;
  std::mt19937 random_{1};  // NOLINT(*-random-generator-seed): the report must be repeatable
};

}  // namespace

Strings differences_of_vespas_import(const Booster& booster) {
  const bool is_lightgbm = booster.library == Booster::Library::lightgbm;
  if (std::ranges::any_of(booster.trees,
                          [](const Booster::Tree& tree) { return tree.factor.has_value(); }))
    return {"on every row with a linear leaf, whose coefficients Vespa leaves out"};
  if (!is_lightgbm && std::ranges::any_of(booster.trees, [](const Booster::Tree& tree) {
        return !tree.sets.empty();
      }))
    return {"on every row that meets a test of categories, which Vespa does not read"};
  using Change = double (*)(double threshold);
  const std::array<std::pair<const char*, Change>, 5> causes = {
      {{"ordinary rows", nullptr},
       {"rows with a value on a threshold", [](double threshold) { return threshold; }},
       {"rows with a value just below a threshold",
        [](double threshold) { return std::nextafter(threshold, -infinity); }},
       {"rows with a missing value", [](double /*threshold*/) { return not_a_number; }},
       {"rows with a zero", [](double /*threshold*/) { return 0.0; }}}};
  Strings differences;
  for (const auto& [cause, change] : causes) {
    TrialRows rows(booster);
    std::string example;
    int count = 0;
    for (int i = 0; i < trials_of_each_cause; ++i) {
      FeatureRow row = rows.ordinary();
      const Booster::Fork* fork = change == nullptr ? nullptr : rows.split_met_by(row);
      if (fork != nullptr) row[fork->feature] = change(fork->value);
      const double right = score_of(booster, row, Engine::library);
      const double served = score_of(booster, row, Engine::vespa);
      if (std::abs(served - right) <= 1e-6 * (1 + std::abs(right)) || count++ > 0) continue;
      example = fmt::format("Vespa gives {:.9g} and {} {:.9g} for {}", served,
                            booster.facts.library, right, rows.text_of(row));
    }
    if (count > 0)
      differences.push_back(
          fmt::format("on {} of {} {}: {}", count, trials_of_each_cause, cause, example));
    // The other rows would differ for the same reason.
    if (change == nullptr && count > 0) break;
  }
  return differences;
}

}  // namespace onnx2expr::importer

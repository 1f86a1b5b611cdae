#include "importer/boosters/vespa_import.h"

#include <fmt/ranges.h>
#include <cmath>
#include <map>
#include <random>

#include "importer/boosters/formats.h"
#include "importer/boosters/readers.h"
#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

constexpr int trials_of_each_cause = 200;

double float_below(double x) { return std::nextafter(static_cast<float>(x), -HUGE_VALF); }

double delivered_value(const Categories& categories, std::size_t code) {
  const std::string& label = categories.labels[code];
  return categories.are_texts ? expr::hash_of(label) : number_in(label).value_or(infinity);
}

Booster completed(std::string_view bytes, const Training& training) {
  Booster booster = read_booster(bytes);
  complete(booster, training);
  return booster;
}

std::string omission_from(const Booster& booster) {
  const auto any_tree = [&](auto is_so) { return std::ranges::any_of(booster.trees, is_so); };
  if (any_tree([](const Booster::Tree& tree) { return tree.factor.has_value(); }))
    return "on every row with a linear leaf, whose coefficients Vespa leaves out";
  if (booster.library == Booster::Library::xgboost &&
      any_tree([](const Booster::Tree& tree) { return !tree.sets.empty(); }))
    return "on every row that meets a test of categories, which Vespa does not read";
  return "";
}

/// Vespa takes all trees unweighted, each threshold one float lower, each leaf from `base_weights`,
/// and the base score back only through a sigmoid.
Booster imported_ubjson(std::string_view bytes) {
  const std::unique_ptr<TreeReader> reader = xgboost_model_reader();
  BoosterJson file = parse_booster_ubjson(bytes, [&](std::string_view, BoosterJson& tree) {
    for (std::size_t i = 0; BoosterJson& value : tree.at("split_conditions")) {
      value = json_integer(tree.at("left_children").at(i)) == -1
                  ? json_float(tree.at("base_weights").at(i))
                  : float_below(json_float(value));
      ++i;
    }
    reader->add(tree);
  });
  file.at("learner").erase("attributes");
  file.at("learner").at("gradient_booster").at("model").erase("weight_drop");
  Booster booster = std::move(*reader).finish(file);
  if (booster.link == Booster::Link::exp) booster.bases[0] = std::exp(booster.bases[0]);
  return booster;
}

/// Vespa gives the lists to the categorical features in turn, and quotes all but small integers.
Booster imported_lightgbm(Booster booster) {
  const auto is_small_integer = [](const std::string& label) {
    return is_integer_text(label) && std::abs(std::stod(label)) <= INT32_MAX;
  };
  auto list = booster.category_lists.begin();
  for (Booster::Feature& feature : booster.features) {
    const bool takes_one = feature.is_categorical && list != booster.category_lists.end();
    Categories& own = feature.categories = takes_one ? *list++ : Categories();
    own.are_texts |= !std::ranges::all_of(own.labels, is_small_integer);
  }
  return booster;
}

Booster imported(std::string_view bytes, const Booster& booster) {
  if (booster.library == Booster::Library::lightgbm) return imported_lightgbm(booster);
  if (booster.facts.is_dump) return booster;
  try {
    return imported_ubjson(bytes);
  } catch (const std::exception&) {
    throw unsupported("Vespa's xgboost() reads only a JSON dump, or the UBJSON of plain trees");
  }
}

}  // namespace

VespaImport::Reading::Reading(Booster read, bool by_vespa)
    : booster(std::move(read)), is_vespas(by_vespa) {
  for (const Booster::Feature& feature : booster.features) {
    auto& own = codes.emplace_back();
    for (std::size_t code = 0; code < feature.categories.labels.size(); ++code)
      own[delivered_value(feature.categories, code)] = static_cast<double>(code);
  }
}

bool VespaImport::Reading::passes(const Booster::Tree& tree, const Booster::Fork& fork,
                                  double x) const {
  if (const auto& own = codes[fork.feature]; !own.empty() && !std::isnan(x))
    x = own.contains(x) ? own.at(x) : is_vespas ? -1 : not_a_number;
  if (!is_vespas && booster.library != Booster::Library::lightgbm) x = static_cast<float>(x);
  if (std::isnan(x) || (!is_vespas && fork.reading == Booster::Reading::zero_is_missing &&
                        std::abs(x) <= lightgbm_zero))
    return is_vespas ? fork.default_is_true : fork.missing_is_true;
  if (fork.test == Booster::Test::member)
    return std::ranges::count(tree.members_of(fork), is_vespas ? x : std::trunc(x)) > 0;
  return !is_vespas && fork.test == Booster::Test::at_most ? x <= fork.value : x < fork.value;
}

std::vector<const Booster::Fork*> VespaImport::Reading::path_of(const Booster::Tree& tree,
                                                                const Row& row) const {
  std::vector<const Booster::Fork*> path = {tree.forks.data()};
  while (path.back()->test != Booster::Test::leaf) {
    const Booster::Fork& fork = *path.back();
    path.push_back(
        &tree.forks[passes(tree, fork, row[fork.feature]) ? fork.if_true : fork.if_false]);
  }
  return path;
}

double VespaImport::Reading::sum_of(const Row& row) const {
  double sum = booster.bases[0];
  for (const Booster::Tree& tree : booster.trees) sum += path_of(tree, row).back()->value;
  return sum;
}

VespaImport::VespaImport(std::string_view bytes, const Training& training)
    : library_(completed(bytes, training), false),
      omission_(omission_from(booster())),
      import_(omission_.empty() ? imported(bytes, booster()) : booster(), true) {}

double VespaImport::score_of_library(const Row& row) const {
  const double x = library_.sum_of(row) * booster().scale * booster().steepness;
  if (booster().library != Booster::Library::lightgbm) return x;
  switch (booster().link) {
    case Booster::Link::sigmoid: return 1 / (1 + std::exp(-x));
    case Booster::Link::exp: return std::exp(x);
    case Booster::Link::softplus: return std::log1p(std::exp(x));
    case Booster::Link::signed_square: return x * std::abs(x);
    default: return x;
  }
}

double VespaImport::score_of_import(const Row& row) const {
  const double x = import_.sum_of(row);
  if (booster().library != Booster::Library::lightgbm) return x;
  return booster().link == Booster::Link::sigmoid ? 1 / (1 + std::exp(-x))
         : booster().link == Booster::Link::exp   ? std::exp(x)
                                                  : x;
}

bool VespaImport::are_alike(double first, double second) {
  return std::abs(first - second) <= 1e-6 * (1 + std::abs(second));
}

class VespaImport::TrialRows {
 public:
  explicit TrialRows(const Reading& library) : library_(library), booster_(library.booster) {
    for (const Booster::Tree& tree : booster_.trees) {
      for (const Booster::Fork& fork : tree.forks) {
        if (fork.test == Booster::Test::leaf || fork.feature < 0 ||
            fork.feature >= std::ssize(booster_.features) || has_categories(fork))
          continue;
        std::vector<double>& own = values_[fork.feature];
        const double gap = (std::abs(fork.value) + 1) / 1013;
        if (fork.test == Booster::Test::member)
          std::ranges::copy(tree.members_of(fork), std::back_inserter(own));
        else if (std::isfinite(gap))
          own.insert(own.end(), {fork.value - gap, fork.value + gap});
      }
    }
    for (std::int64_t i = 0; i < std::ssize(booster_.features); ++i) {
      const Categories& categories = booster_.features[i].categories;
      for (std::size_t code = 0; code < categories.labels.size(); ++code)
        values_[i].push_back(delivered_value(categories, code));
    }
  }

  Row ordinary() {
    Row row(booster_.features.size(), 1);
    for (const auto& [feature, values] : values_)
      row[feature] = values.empty() ? 1 : values[random_() % values.size()];
    return row;
  }

  /// A test of a number in some tree. Null if the one that is drawn is not that.
  const Booster::Fork* split_met_by(const Row& row) {
    if (booster_.trees.empty()) return nullptr;
    const auto path = library_.path_of(booster_.trees[random_() % booster_.trees.size()], row);
    const Booster::Fork* fork = path[random_() % std::max<std::size_t>(path.size() - 1, 1)];
    return fork->test == Booster::Test::leaf || fork->test == Booster::Test::member ||
                   std::isinf(fork->value) || has_categories(*fork)
               ? nullptr
               : fork;
  }

  std::string text_of(const Row& row) const {
    Strings cells;
    for (const auto& [position, values] : values_) {
      const Booster::Feature& feature = booster_.features[position];
      const auto& [labels, are_texts] = feature.categories;
      const double x = row[position];
      cells.push_back(
          are_texts && library_.codes[position].contains(x)
              ? fmt::format("{}={:?}", feature.name,
                            labels[static_cast<std::size_t>(library_.codes[position].at(x))])
              : fmt::format("{}={}", feature.name, x));
    }
    return fmt::format("{}", fmt::join(cells, " "));
  }

 private:
  bool has_categories(const Booster::Fork& fork) const {
    return !library_.codes[fork.feature].empty();
  }

  const Reading& library_;
  const Booster& booster_;
  std::map<std::int64_t, std::vector<double>> values_;
  std::mt19937 random_{1};  // NOLINT(*-random-generator-seed): the report must be repeatable
};

VespaImport::Differences VespaImport::differences() const {
  if (!omission_.empty()) return {true, {omission_}};
  using Change = double (*)(double threshold);
  const std::array<std::pair<const char*, Change>, 6> causes = {
      {{"ordinary rows", nullptr},
       {"rows with a value on a threshold", [](double threshold) { return threshold; }},
       {"rows with a value just below a threshold",
        [](double threshold) { return std::nextafter(threshold, -infinity); }},
       {"rows with the float below a threshold", float_below},
       {"rows with a missing value", [](double /*threshold*/) { return not_a_number; }},
       {"rows with a zero", [](double /*threshold*/) { return 0.0; }}}};
  Differences differences;
  for (const auto& [cause, change] : causes) {
    TrialRows rows(library_);
    std::string example;
    int count = 0;
    for (int i = 0; i < trials_of_each_cause; ++i) {
      Row row = rows.ordinary();
      const Booster::Fork* fork = change == nullptr ? nullptr : rows.split_met_by(row);
      if (fork != nullptr) row[fork->feature] = change(fork->value);
      const double right = score_of_library(row);
      const double served = score_of_import(row);
      if (are_alike(served, right) || count++ > 0) continue;
      example = fmt::format("Vespa gives {:.9g} and {} {:.9g} for {}", served,
                            booster().facts.library, right, rows.text_of(row));
    }
    if (count == 0) continue;
    differences.sentences.push_back(
        fmt::format("on {} of {} {}: {}", count, trials_of_each_cause, cause, example));
    // The other rows would differ for the same reason.
    differences.changes_ordinary_rows = change == nullptr;
    if (differences.changes_ordinary_rows) break;
  }
  return differences;
}

}  // namespace onnx2expr::importer

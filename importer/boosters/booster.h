#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "expr/base/error.h"
#include "importer/data/array.h"

#include "importer/boosters/facts.h"
#include "importer/boosters/statistics.h"

namespace onnx2expr::importer {

/// The values of a categorical feature, in the order of their codes.
struct Categories {
  bool operator==(const Categories&) const = default;

  Strings labels = {};
  bool are_texts = false;  ///< Otherwise they are numbers, written out.
};

/// Boosted trees as their library predicts with them, whichever file they were read from.
struct Booster {
  enum class Library : std::uint8_t { lightgbm, xgboost, catboost };

  struct Feature {
    struct Range {
      double low;
      double high;
    };

    std::string name;
    /// If it has any, the trees see a value's position among them, and any other as missing.
    Categories categories = {};
    bool is_categorical = false;  ///< Whether training took it for that.
    bool has_only_codes = false;  ///< Whether the file leaves out categories that it may have had.
    std::optional<Range> seen = {};  ///< In training, if the file says.
  };

  /// What is done to a feature before a test.
  enum class Reading : std::uint8_t { plain, zero_is_missing, floored, truncated };
  enum class Test : std::uint8_t { leaf, less, at_most, member };

  struct Fork {
    Test test = Test::leaf;
    Reading reading = Reading::plain;
    bool missing_is_true = false;
    /// What the file says of that, even where the library goes by another rule.
    bool default_is_true = false;
    /// The bins of the statistics are numbered after the features.
    std::int64_t feature = 0;
    std::int64_t if_true = 0;
    std::int64_t if_false = 0;
    double value = 0;  ///< A threshold, a leaf's score, or the position of a set.
    float rows = 0;    ///< The weight of the training data that came here, or 0 if it is not known.
  };

  struct Tree {
    /// Throws Error unless the forks that the root leads to are a tree over that many features.
    void check(std::size_t feature_count) const;
    /// Makes a fork test for these members.
    void test_members(Fork& fork, std::vector<double> members);
    const std::vector<double>& members_of(const Fork& fork) const {
      return sets[static_cast<std::size_t>(fork.value)];
    }

    std::vector<Fork> forks;  ///< The first is the root.
    std::vector<std::vector<double>> sets = {};
    std::int64_t target = 0;
    /// The feature by which its score is multiplied, for the coefficients of linear leaves.
    std::optional<std::int64_t> factor = {};
  };

  enum class Link : std::uint8_t {
    identity,
    sigmoid,
    exp,
    softmax,
    softplus,
    signed_square,
    step,
    sorted,
    growing,  ///< Each target adds its softplus to the one before.
    mean_and_variance,
    unknown
  };

  explicit Booster(Library from);

  /// Whether the score depends on each feature.
  std::vector<bool> used_features() const;
  /// Checks a tree, and adds it.
  void add(Tree tree);

  Library library;
  std::vector<Feature> features = {};
  std::vector<Tree> trees = {};
  Statistics statistics = {};
  /// Of a linear model: for each feature, that of each target. A missing value adds nothing.
  std::vector<double> weights = {};
  std::optional<double> missing = {};  ///< A number that counts as missing, like NaN.
  /// A target's margin is `scale` times the sum of its trees, plus its base.
  std::vector<double> bases = {0};
  double scale = 1;
  /// The prediction is the link of `steepness` times the margin.
  Link link = Link::identity;
  double steepness = 1;
  std::string objective = {};
  /// LightGBM's `pandas_categorical`, which is yet to be matched with the features.
  std::vector<Categories> category_lists = {};
  BoosterFacts facts = {};
};

/// Leaves a question that an option has to answer.
void ask(Booster& booster, const Error& question);

/// Nothing unless the whole text is a finite number.
std::optional<double> number_in(std::string_view text);
/// Whether it is an integer of 64 bits, written in the one usual way.
bool is_integer_text(const std::string& text);
/// Integers if all of them are.
std::vector<expr::Label> as_labels(const Strings& texts);

/// LightGBM takes every number up to this size for zero.
constexpr double lightgbm_zero = 1e-35F;

/// What XGBoost adds between one expectile and the next.
constexpr double least_gap = 1e-6F;

/// The most targets, and the most features, that a file may declare.
constexpr std::int64_t max_booster_width = 100'000;
/// Throws Error unless the count is from 1 to that.
std::size_t checked_width(std::string_view what, double count);

}  // namespace onnx2expr::importer

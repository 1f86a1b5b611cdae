#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "expr/base/error.h"
#include "importer/data/array.h"

namespace onnx2expr::importer {

/// Boosted trees as their library predicts with them, whichever file they were read from.
struct Booster {
  enum class Library : std::uint8_t { lightgbm, xgboost, catboost };

  struct Feature {
    std::string name;
    /// If it has either list, the trees see a value's position in it, and any other as missing.
    Strings texts = {};
    std::vector<double> numbers = {};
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
    std::int64_t feature = 0;
    std::int64_t if_true = 0;
    std::int64_t if_false = 0;
    double value = 0;  ///< A threshold, a leaf's score, or the position of a set.
  };

  struct Tree {
    /// Throws Error unless the forks that the root leads to are a tree over that many features.
    void check(std::size_t feature_count) const;
    /// Makes a fork test for these members.
    void test_members(Fork& fork, std::vector<double> members);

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
    best_class
  };

  /// Checks a tree, and adds it.
  void add(Tree tree);

  Library library;
  std::vector<Feature> features = {};
  std::vector<Tree> trees = {};
  /// A target's margin is `scale` times the sum of its trees, plus its base.
  std::vector<double> bases = {0};
  double scale = 1;
  /// The prediction is the link of `steepness` times the margin.
  Link link = Link::identity;
  double steepness = 1;
  std::string objective = {};
  /// What the user should know of how the file was read.
  Strings notes = {};
  /// A dump has only the columns that its trees test, and their order only if they are numbered.
  bool has_all_columns = true;
  bool has_column_order = true;
  Strings former_names = {};  ///< Of the features, if `NAME-features.txt` has renamed them.
};

std::string_view to_string(Booster::Library library);

/// LightGBM takes every number up to this size for zero.
constexpr double lightgbm_zero = 1e-35F;

/// The most targets, and the most features, that a file may declare.
constexpr std::int64_t max_booster_width = 100'000;
/// Throws Error unless the count is from 1 to that.
std::size_t checked_width(std::string_view what, double count);

}  // namespace onnx2expr::importer

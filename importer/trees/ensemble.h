#pragma once

#include <cstdint>
#include <vector>

#include "importer/data/budget.h"

namespace onnx2expr::importer {

/// Decision trees as ONNX describes them, in any version.
struct Ensemble {
  /// In the order of TreeEnsemble's numbers.
  enum class Mode : std::uint8_t {
    at_most,
    less,
    at_least,
    greater,
    equal,
    not_equal,
    member,
    leaf
  };

  struct Fork {
    Mode mode = Mode::leaf;
    bool missing_is_true = false;
    std::uint32_t feature = 0;
    std::uint32_t if_true = 0;
    std::uint32_t if_false = 0;
    /// A leaf's range of `weights`, or the range of `members` of a test for membership.
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    float rows = 0;  ///< How much of the training data came here, or 0 if that is not known.
    double threshold = 0;
  };

  struct Weight {
    std::int64_t target;
    double value;
  };

  std::vector<Fork> nodes;
  std::vector<Weight> weights;
  std::vector<double> members;
  std::vector<std::uint32_t> roots;
  /// Empty if they have none.
  std::vector<std::string> feature_names;

  /// What to call a function that is made from a feature: `prefix_3`, or by its name.
  std::string label(std::string_view prefix, std::uint32_t feature) const;

  /// The nodes of each tree, children first. Throws Error if there is a cycle.
  std::vector<std::vector<std::uint32_t>> trees_bottom_up(Budget& budget) const;
};

}  // namespace onnx2expr::importer

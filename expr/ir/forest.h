#pragma once

#include <cstdint>
#include <vector>

namespace onnx2expr::expr {

/// A sum of decision trees. It is one IR node, whose children are the features, because a forest
/// has up to millions of splits and no pass may reshape it.
struct Forest {
  /// The backend's forest evaluators recognise `less`, `not_at_least` and `member`, and compare
  /// in float. The other two keep a forest that compares doubles away from them.
  enum class Test : std::uint8_t {
    leaf,
    less,          ///< `f < value`
    not_at_least,  ///< `!(f >= value)`, which NaN passes
    member,        ///< `f in sets[set]`
    at_most,       ///< `f <= value`
    not_above,     ///< `!(f > value)`, which NaN passes
  };

  struct Split {
    Test test = Test::leaf;
    std::uint32_t feature = 0;
    std::uint32_t set = 0;
    std::uint32_t if_true = 0;
    std::uint32_t if_false = 0;
    double value = 0;  ///< The threshold, or a leaf's score.
  };

  std::vector<Split> splits;  ///< Children come before their parents.
  std::vector<std::vector<double>> sets;
  std::vector<std::uint32_t> roots;
  /// How many of all its tests a row is expected to fail.
  double share_of_failures = 0.5;
};

}  // namespace onnx2expr::expr

#pragma once

#include <array>
#include <functional>
#include <unordered_map>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// A flat sum of `if`s, laid out so that all of its trees are walked at once. That takes a fraction
/// of the interpreter's time, and gives the same number.
class TreeSum {
 public:
  TreeSum(const Graph& graph, Id sum);

  /// `value_of` gives any scalar that is no plain test or leaf, and the names that are tested.
  double run(const std::function<double(Id)>& value_of) const;

 private:
  struct Fork {
    enum class Kind : std::uint8_t { number, other_leaf, comparison, other_test };

    double number = 0;          ///< The leaf's, or the threshold.
    std::uint32_t operand = 0;  ///< Among the tested names for a comparison, and otherwise a node.
    /// For a value below the threshold, one that is not, and NaN. For another test: false and true.
    std::array<std::uint32_t, 3> next = {};
    Kind kind = Kind::number;
  };
  struct Positions {
    std::unordered_map<Id, std::uint32_t> forks;
    std::unordered_map<Id, std::uint32_t> names;
  };

  std::uint32_t add(const Graph& graph, Id id, Positions& positions);

  std::vector<Fork> forks_;
  std::vector<std::uint32_t> roots_;
  Ids names_;
};

}  // namespace onnx2expr::expr

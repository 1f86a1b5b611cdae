#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace onnx2expr::importer {

/// A game in which all players start outside the coalition.
struct Game {
  std::size_t players = 0;
  /// Moves one player in, or out again.
  std::function<void(std::size_t)> toggle;
  /// Of the present coalition. The empty and the full one must have a value.
  std::function<std::optional<double>()> value;
};

struct ShapleyValues {
  std::vector<double> values;
  std::vector<double> errors;       ///< Half the width of each 95% interval.
  std::int64_t sampled_orders = 0;  ///< 0 if the values are exact.
  /// Whether some coalition had no value. The players who join on the way across such coalitions
  /// share that step equally.
  bool has_gaps = false;
};

/// Exact if the players are few, and otherwise from about `evaluations` values of coalitions, with
/// a fixed seed. In both cases they add up to the value of all players less that of none.
ShapleyValues shapley_values(const Game& game, std::int64_t evaluations);

}  // namespace onnx2expr::importer

#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace onnx2expr::importer {

/// A fixed tolerance lets anything pass whose scores are small, or close together. This holds the
/// errors to a share of the range of the expected scores, once that is known.
class ScoreSpread {
 public:
  struct Score {
    double actual;
    double expected;
    bool is_narrow;        ///< Whether a float of 16 bits or less is on the way to it.
    bool is_from_runtime;  ///< As against from the user's rows.
  };

  struct Excess {
    int rows;
    std::string row;  ///< The worst.
    std::string difference;
  };

  /// `agrees` says whether it is within the fixed tolerance. The others are counted elsewhere.
  void add(const Score& score, bool agrees, const std::string& row);
  /// Nothing if all errors are small enough.
  std::optional<Excess> excess() const;

 private:
  double lowest_ = std::numeric_limits<double>::infinity();
  double highest_ = -std::numeric_limits<double>::infinity();
  /// For each row whose error is more than rounding: the least spread that would excuse it.
  std::vector<double> needs_;
  std::optional<Score> worst_;
  double worst_need_ = 0;
  std::string worst_row_;
};

}  // namespace onnx2expr::importer

#include "importer/verify/score_spread.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "expr/syntax/program.h"

namespace onnx2expr::importer {

void ScoreSpread::add(const Score& score, bool agrees, const std::string& row) {
  // ONNX Runtime's sigmoid and softmax are only this exact, however small their result.
  constexpr double error_of_probability = 0x1p-22;
  const auto& [actual, expected, is_narrow, is_from_runtime] = score;
  if (!std::isfinite(expected) || expected == expr::invalid_score) return;
  lowest_ = std::min(lowest_, expected);
  highest_ = std::max(highest_, expected);
  const double error = std::fabs(actual - expected);
  const bool may_be_probability = is_from_runtime && actual >= 0 && expected >= 0;
  const double rounding = std::max((is_narrow ? 1e-2 : 1e-5) * std::fabs(expected),
                                   may_be_probability ? error_of_probability : 0);
  if (!agrees || error <= rounding) return;
  const double need = error / (is_narrow ? 0.1 : 0.01);
  needs_.push_back(need);
  if (need <= worst_need_) return;
  worst_need_ = need;
  worst_ = score;
  worst_row_ = row;
}

std::optional<ScoreSpread::Excess> ScoreSpread::excess() const {
  // One score, or several that are the same, are measured against their own size.
  const double spread = highest_ > lowest_ ? highest_ - lowest_ : std::fabs(highest_);
  if (!worst_ || worst_need_ <= spread) return std::nullopt;
  return Excess{
      static_cast<int>(std::ranges::count_if(needs_, [&](double need) { return need > spread; })),
      worst_row_,
      fmt::format("it is {:.9g}, but should be {:.9g}, and all expected scores lie within {:.3g}",
                  worst_->actual, worst_->expected, spread)};
}

}  // namespace onnx2expr::importer

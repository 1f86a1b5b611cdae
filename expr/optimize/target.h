#pragma once

#include <cstdint>
#include <vector>

#include "expr/syntax/limits.h"

namespace onnx2expr::expr {

enum class Optimization : std::uint8_t {
  none,
  container,  ///< Leaves out the forms that only the backend's kernels make faster.
  portable,
  backend,  ///< Also allows forms that lose NaN in the container.
};

/// What to optimise for.
struct Target {
  /// A million floats load in about 2 s as JSON.
  static constexpr std::int64_t default_extra_bytes = 4'000'000;

  Optimization level = Optimization::portable;
  /// How many share the work that is done for a query.
  double documents = 1000;
  /// By how much the constants may grow.
  std::int64_t extra_bytes = default_extra_bytes;
  /// A path may grow to this many nested operations. Deeper expressions also need more functions.
  int max_levels = limits::levels_per_path / 2;
  /// The positions of the roots that ranking computes. With none, it computes all.
  std::vector<std::size_t> served = {};
};

}  // namespace onnx2expr::expr

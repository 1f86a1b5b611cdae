#pragma once

#include <cstdint>
#include <vector>

#include "expr/forests/target.h"
#include "expr/ir/graph.h"
#include "expr/syntax/limits.h"

namespace onnx2expr::expr {

/// Which of Vespa's engines computes a model.
enum class Placed : std::uint8_t {
  in_backend,  ///< Except for what reads an input that only the container has.
  anywhere,    ///< Whoever takes the bare functions decides.
  in_container,
};

/// What to optimise for.
struct Target {
  /// A million floats load in about 2 s as JSON.
  static constexpr std::int64_t default_extra_bytes = 4'000'000;

  bool may_run_in_container(const Node& node) const {
    return placed != Placed::in_backend || node.dependencies.has(Dependency::container);
  }

  Placed placed = Placed::anywhere;
  bool applies_rules = true;
  /// How many share the work that is done for a query.
  double documents = 1000;
  /// By how much the constants may grow.
  std::int64_t extra_bytes = default_extra_bytes;
  /// A path may grow to this many nested operations. Deeper expressions also need more functions.
  int max_levels = limits::levels_per_path / 2;
  /// The positions of the roots that ranking computes. With none, it computes all.
  std::vector<std::size_t> served = {};
  ForestTarget forests = {};
};

}  // namespace onnx2expr::expr

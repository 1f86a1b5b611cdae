#pragma once

#include "expr/forests/comparands.h"
#include "expr/forests/odds.h"

namespace onnx2expr::expr {

/// How a forest is written.
struct ForestForm {
  /// How tests of doubles stay exact.
  enum class Doubles : std::uint8_t {
    compared,  ///< As they are, which only the compiler does.
    searched,  ///< A value near a threshold is replaced; see fit_for_marks().
    banded,    ///< A tree gives score_of_doubt for such a value; see Band.
  };

  Forest::Engine engine = Forest::Engine::compiler;
  Doubles doubles = Doubles::compared;
  /// Whether the tree interpreter may run it, if only where the fast forest is off.
  bool may_be_interpreted = false;
  /// Whether it is a sum of small functions, which run a little slower but compile much faster.
  bool is_divided = false;
  bool uses_tables = true;  ///< For sets; see SetTests.
  /// For each feature, whether its tests that mostly fail read its negation. It may be empty.
  std::vector<bool> mirrors = {};
  double nanoseconds = 0;
};

/// A forest with the importer's tests, and what is known about those.
struct KnownForest {
  const Forest& forest;
  const Odds& odds;
  const std::vector<Comparand>& features;
};

std::vector<Term> values_of(const std::vector<Comparand>& features);

Term written_as(const KnownForest& known, const ForestForm& form);

}  // namespace onnx2expr::expr

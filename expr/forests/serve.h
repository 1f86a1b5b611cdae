#pragma once

#include "expr/forests/target.h"
#include "expr/ir/walk.h"

namespace onnx2expr::expr {

struct ServedForests {
  Ids roots;
  /// Whether some trees would be faster with the fast forest, which is off.
  bool misses_fast_forest = false;
  /// What the trees take for each document in the form of Vespa's own import.
  double nanoseconds_as_imported = 0;
};

/// Chooses the engine that runs each forest fastest, with its time at start-up counted, and writes
/// the forest so that it decides there as it did.
ServedForests serve_forests(Walk walk, const ForestTarget& target);

}  // namespace onnx2expr::expr

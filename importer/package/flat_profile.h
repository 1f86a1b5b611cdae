#pragma once

#include "importer/request/options.h"

namespace onnx2expr::importer {

/// What a profile must spell out if it is written by pyvespa, whose lists cannot inherit and whose
/// phases always have a count.
struct FlatProfile {
  /// The model's, after those that the profile would otherwise have. Empty if the model has none.
  expr::Names match_features;
  /// The one that was asked for, or else the one that the model's phase inherits.
  std::optional<int> rerank_count;
  bool keeps_phase = false;  ///< Whether the user's phase already uses the score.
};

/// `schema` is the one that the program was converted for.
FlatProfile flatten(const expr::Program& program, const Schema& schema);

}  // namespace onnx2expr::importer

#pragma once

#include "importer/migrate/migrant.h"

namespace onnx2expr::importer {

/// How migrating a model would change what is served.
struct ScoreChanges {
  bool has_any = false;
  bool are_ordinary = false;  ///< Whether they are not only for rare values, such as thresholds.
  std::vector<Diagnostic> details = {};
};

/// A booster's score becomes its library's, which that of Vespa's own import is not always. `data`
/// is the user's rows, or empty. Throws Error.
ScoreChanges changes_from_import(const Migrant& migrant, const std::filesystem::path& data);

/// For an ONNX model, on the user's rows. Throws Error.
ScoreChanges changes_from_runtime(const Migrant& migrant, const std::filesystem::path& data);

}  // namespace onnx2expr::importer

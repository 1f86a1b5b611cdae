#pragma once

#include <filesystem>

#include "importer/boosters/booster.h"

namespace onnx2expr::importer {

/// Names the columns of an XGBoost model as the `NAME-features.txt` beside its file does, if there
/// is one. Throws Error.
void apply_feature_list(Booster& booster, const std::filesystem::path& model_file);

}  // namespace onnx2expr::importer

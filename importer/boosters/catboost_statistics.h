#pragma once

#include "importer/boosters/catboost_features.h"

namespace onnx2expr::importer {

/// With a bin for each entry of the file's `ctrs`, in their order. Throws Error.
Statistics read_statistics(const BoosterJson& file, CatBoostFeatures& features);

}  // namespace onnx2expr::importer

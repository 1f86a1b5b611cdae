#pragma once

#include "importer/boosters/booster.h"

namespace onnx2expr::importer {

/// Where Vespa's own `lightgbm()` or `xgboost()` gives another score than the library: for each
/// cause, a sentence with a row that shows it. Of XGBoost, both mean the margin.
Strings differences_of_vespas_import(const Booster& booster);

}  // namespace onnx2expr::importer

#pragma once

#include "importer/boosters/training.h"
#include "importer/request/options.h"

namespace onnx2expr::importer {

/// What the reader of a booster needs of a request. `options` must outlive the result.
Training training_of(const Source& source, const Options& options);

}  // namespace onnx2expr::importer

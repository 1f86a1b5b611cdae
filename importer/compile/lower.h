#pragma once

#include "importer/compile/outputs.h"

namespace onnx2expr::importer {

/// The model's outputs over its bound inputs. Throws Error.
Outputs lower(Context& context, Inputs& inputs, const Options& options, const ScoreText& score);

}  // namespace onnx2expr::importer

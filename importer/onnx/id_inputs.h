#pragma once

#include <onnx/onnx_pb.h>

#include "importer/boosters/training.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// Applies `--vocabulary` and `--unknown` to the inputs that choose rows of a table. Such an input
/// then takes what its source holds, and ONNX's own operators turn that into ids, so that
/// conversion and ONNX Runtime both see the whole model. Throws Error.
model::IdInputs look_up_ids(onnx::ModelProto& model, const Training& training);

}  // namespace onnx2expr::importer

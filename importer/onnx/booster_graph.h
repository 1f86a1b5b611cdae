#pragma once

#include <onnx/onnx_pb.h>
#include "importer/boosters/booster.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

struct ParsedModel {
  onnx::ModelProto proto;
  BoosterFacts booster = {};
  model::IdInputs id_inputs = {};
};

/// The same predictions as an ONNX model, so that everything after the loader is shared.
///
/// Each feature is an input of its own name. They form the row `features`, which one TreeEnsemble
/// reads. The outputs are `prediction`, unless the link is not known, and `margin`.
ParsedModel to_onnx(const Booster& booster);

/// The key of the metadata that names the columns of a model's row.
inline const std::string feature_names_key = "feature_names";

}  // namespace onnx2expr::importer

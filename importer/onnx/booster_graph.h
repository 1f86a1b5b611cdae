#pragma once

#include <onnx/onnx_pb.h>
#include "importer/boosters/booster.h"

namespace onnx2expr::importer {

/// The same predictions as an ONNX model, so that everything after the loader is shared.
///
/// Each feature is an input of its own name. They form the row `features`, which one TreeEnsemble
/// reads. The outputs are `prediction` and `margin`.
onnx::ModelProto to_onnx(const Booster& booster);

/// The keys of the metadata that Model keeps.
inline const std::string feature_names_key = "feature_names";
inline const std::string library_key = "onnx2expr.library";
inline const std::string note_key = "onnx2expr.note";
inline const std::string former_name_key = "onnx2expr.former_name";
inline const std::string unordered_key = "onnx2expr.unordered";

}  // namespace onnx2expr::importer

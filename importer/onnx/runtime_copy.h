#pragma once

#include <filesystem>

#include "importer/boosters/training.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// How the copy of a model that ONNX Runtime gets differs from its file.
struct RuntimeEdits {
  /// It is cut where this one is.
  const model::Model* cut = nullptr;
  /// ONNX Runtime ignores the negative axes of an empty tensor, so they are counted from the front.
  bool may_have_no_rows = false;
  /// Whether a masked Attention gives the zeros of the specification, as `onnx()` would not.
  bool corrects_attention = false;
};

/// The model in binary form, with the named values as its outputs, unless there are none. Throws
/// Error.
std::string serialize_with_outputs(std::string_view bytes, const Strings& outputs,
                                   const RuntimeEdits& edits = {}, const Training& training = {});

}  // namespace onnx2expr::importer

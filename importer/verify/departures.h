#pragma once

#include <string_view>

#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// Why this node may differ from ONNX Runtime's on purpose; empty if it should not.
/// `has_empty_input` tells whether it reads a tensor with no cells. See docs/numbers.md.
std::string_view departure_from_runtime(const model::NodeDef& node, int opset,
                                        bool has_empty_input);

}  // namespace onnx2expr::importer

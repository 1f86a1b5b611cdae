#pragma once

/// What the library's own operators include: operator.h, and the types that it leaves opaque.

// IWYU pragma: begin_exports
#include "importer/builder/builder.h"
#include "importer/builder/words.h"
#include "importer/graph/context.h"
#include "importer/graph/operator.h"
#include "importer/onnx/schema.h"
// IWYU pragma: end_exports

namespace onnx2expr::importer {

/// A diagnostic about a node.
Diagnostic describe(const model::NodeDef& node, int opset, std::string message,
                    std::string hint = {});

}  // namespace onnx2expr::importer

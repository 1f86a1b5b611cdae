#pragma once

#include "importer/bind/host.h"
#include "importer/bind/sizes.h"

namespace onnx2expr::importer {

/// Gives an input's open axes the sizes that follow from what it is bound to. Any doubt leaves them
/// open, and lowering then asks for `--dim`.
void settle_sizes(const model::GraphDef& graph, const model::InputDef& input,
                  const Binding& binding, const Host& host, InputSizes& sizes);

}  // namespace onnx2expr::importer

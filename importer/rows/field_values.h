#pragma once

#include <optional>

#include <simdjson.h>

#include "expr/eval/tensor.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::importer {

/// What ranking reads from a field that is fed this value, or none. Throws Error.
expr::Tensor value_in_ranking(const expr::FedAttribute& attribute,
                              std::optional<simdjson::dom::element> fed);

}  // namespace onnx2expr::importer

#pragma once

#include <optional>

#include <simdjson.h>

#include "expr/syntax/program.h"
#include "expr/values/tensor.h"

namespace onnx2expr::importer {

/// What ranking reads for a feature, if its field or query input has this value in the feed's
/// format. Null, or no value at all, means that the field is not set. `declared` is the type of the
/// field, or of one of its elements. Throws Error.
expr::Tensor value_in_ranking(const expr::Feature& feature, const std::string& declared,
                              std::optional<simdjson::dom::element> value);

}  // namespace onnx2expr::importer

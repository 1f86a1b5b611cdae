#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr/eval/evaluator.h"
#include "importer/api/convert.h"

namespace onnx2expr {

/// Converts a model and evaluates the emitted text on `inputs`, each a JSON literal or a `.pb`
/// file. Returns each output with its value. Throws Error.
std::vector<std::pair<expr::Output, expr::Tensor>> evaluate(
    const Source& source, const Options& options, const std::map<std::string, std::string>& inputs);

}  // namespace onnx2expr

#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr/eval/evaluator.h"
#include "importer/api/convert.h"

namespace onnx2expr {

/// Converts a model and evaluates the emitted text on `inputs`, each a JSON literal or a `.pb`
/// file. An input may be given by the features that it is bound to. Returns each output with its
/// value, and then a score that is an expression. Throws Error.
std::vector<std::pair<expr::Output, expr::Tensor>> evaluate(
    const Source& source, const Options& options, const std::map<std::string, std::string>& inputs);

}  // namespace onnx2expr

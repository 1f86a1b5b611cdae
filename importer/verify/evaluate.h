#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr/eval/evaluator.h"
#include "importer/compile/convert.h"

namespace onnx2expr {

/// Converts a model and evaluates the emitted text on `inputs`, each a JSON literal or a `.pb`
/// file. An input may be given by the features that it is bound to. Returns each output with its
/// value, and then a score that is an expression. Throws Error.
std::vector<std::pair<expr::Output, expr::Tensor>> evaluate(
    const Source& source, const Options& options, const std::map<std::string, std::string>& inputs);

/// What the emitted text gives for one row.
struct EvaluatedRow {
  struct Value {
    const expr::Output& output;
    const expr::Tensor& tensor;
    std::vector<std::int64_t> shape;  ///< By the model's axes,
    std::vector<double> cells;        ///< and row-major in those.
  };

  std::vector<Value> values;
  std::optional<double> score;
};

/// The same for each row of `data`, which has any form that verify() reads. Returns the conversion.
Conversion evaluate_rows(const Source& source, const Options& options,
                         const std::filesystem::path& data,
                         const std::function<void(const EvaluatedRow&)>& receive);

}  // namespace onnx2expr

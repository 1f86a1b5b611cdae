#pragma once

#include <optional>

#include "expr/eval/evaluator.h"
#include "importer/data/array.h"

/// What a model gets from rank features. This shares no code with the expressions that it is used
/// to check.
namespace onnx2expr::importer {

/// The value of a feature whose field is not set, or of a query input that is not sent.
expr::Tensor unset_value(const expr::Feature& feature);

/// With `--default` in the place of each that is not set.
expr::Values with_defaults(const expr::Program& program, expr::Values features);

struct ReadInput {
  Shape shape;
  /// Nothing for a cell in a row that is absent.
  std::vector<std::optional<double>> cells;
  std::string misfit = {};  ///< Why the model cannot take the features; empty if it can.
};

/// `features` have their defaults. `shape` may have any size along an open axis.
ReadInput read_input(const expr::Wiring& wiring, Shape shape, const expr::Values& features);

/// The blocks of a tensor with mapped dimensions, by their labels, with numbers in rising order.
std::vector<std::size_t> blocks_in_order(const expr::Tensor& tensor);

}  // namespace onnx2expr::importer

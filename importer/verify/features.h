#pragma once

#include "expr/eval/evaluator.h"
#include "importer/verify/runtime.h"

/// Between the tensors of a model and the values of Vespa. This shares no code with the expressions
/// that it is used to check.
namespace onnx2expr::importer {

/// The rank features that carry `inputs` through the program's bindings. A binding may hold less
/// than was given, such as bfloat16 cells, and `inputs` are changed to what it holds. Throws
/// Failure.
expr::Values to_features(const expr::Program& program, Arrays& inputs);

/// The sizes of the dimensions d0, d1, ...
Shape interface_shape(const expr::Type& type);

/// A tensor whose dimensions are d0, d1, ..., as doubles in the order of those axes.
Array from_interface(const expr::Tensor& tensor);

}  // namespace onnx2expr::importer

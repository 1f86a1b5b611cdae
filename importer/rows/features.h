#pragma once

#include "expr/eval/evaluator.h"
#include "importer/rows/rows.h"

/// Between the tensors of a model and the values of Vespa. This shares no code with the expressions
/// that it is used to check.
namespace onnx2expr::importer {

/// A row's inputs after they have gone into the features that they are bound to.
struct Carried {
  expr::Values features;
  /// What the model gets back from them.
  Arrays held;
  /// The first cell that changed by more than a float's rounding, and the first integer that its
  /// field is too narrow for.
  std::string loss = {};
  std::string lost_integer = {};
  bool has_narrow_cells = false;  ///< Whether a float was rounded to 16 bits.
};

/// `whole_features` are the scalars that hold only integers or bools. The `given` features stay as
/// they are, and the inputs that read them may be missing. A bound expression counts as a feature,
/// and any feature that gets no value is unset. Throws Error.
Carried carry(const expr::Program& program, Arrays inputs,
              const std::map<std::string, DType>& whole_features = {},
              const expr::Values& given = {});

/// What a field of integers or bools makes of a number.
double in_whole_field(DType type, double value);

/// The features alone. `inputs` are changed to what they hold.
expr::Values to_features(const expr::Program& program, Arrays& inputs);

/// The way back, as Vespa's `onnx()` converts. A text is the one of `words` that has its hash, or
/// else a new one. Throws Error if an integer input would get NaN, or a label or a length does
/// not fit.
Arrays to_inputs(const expr::Program& program, const Columns& columns, const expr::Values& features,
                 const Strings& words);

/// The sizes of the dimensions d0, d1, ..., with 1 for a mapped one.
Shape interface_shape(const expr::Type& type);

/// A tensor whose dimensions are d0, d1, ..., as doubles in the order of those axes.
Array from_interface(const expr::Tensor& tensor);

}  // namespace onnx2expr::importer

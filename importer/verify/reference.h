#pragma once

#include "importer/compile/compile.h"
#include "importer/verify/compare.h"
#include "importer/verify/runtime.h"

/// The model as ONNX Runtime runs it, beside the converted one.
namespace onnx2expr::importer {

struct FirstDifference {
  Diagnostic node;
  std::string_view departure;  ///< Why it differs on purpose; empty if it does not.
};

struct Subject {
  const model::Model& model;
  const Source& source;
  const Options& options;
  const Source& reference;
  bool takes_any_rows = false;
  /// False where the question is what `onnx()` serves.
  bool follows_specification = true;
};

/// With `values` as its outputs, unless there are none. Throws Error.
std::unique_ptr<Runtime> start_runtime(const Subject& subject, const Strings& values);

using ToleranceOf = std::function<Tolerance(const std::string& value)>;

/// The first node on the way to `value` whose result differs from ONNX Runtime's, if one can be
/// found.
std::optional<FirstDifference> find_first_difference(const Subject& subject, const Arrays& inputs,
                                                     const std::string& value,
                                                     const ToleranceOf& tolerance_of);

}  // namespace onnx2expr::importer

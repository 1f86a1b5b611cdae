#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "expr/syntax/parsed_program.h"
#include "expr/syntax/program.h"
#include "expr/values/tensor.h"

namespace onnx2expr::expr {

using Values = std::map<std::string, Tensor>;

/// Evaluates one expression over named values. A tensor literal or a number needs none.
/// Throws Error.
Tensor evaluate(std::string_view expression, const Values& values = {},
                Engine engine = Engine::backend);

/// The same for the text of a binding or a score, which may also call `abs` and the other functions
/// that the backend lacks, since conversion replaces those.
Tensor evaluate_binding(std::string_view expression, const Values& values);

/// Runs a program from the text of its expressions, as the C++ backend would.
class Evaluator {
 public:
  /// Throws Error.
  explicit Evaluator(const Program& program);

  /// The value of every function, given the value of each of the program's features. Those that
  /// only tell whether a stored field is current may be left out. A bound expression is not
  /// computed if it is given too.
  Values run(const Values& given_features) const;

 private:
  ParsedProgram parsed_;
  std::vector<Feature> features_;
  std::unordered_map<std::string, Tensor> constants_;
  Values defaults_;
  std::map<std::string, std::string> expressions_;  ///< By their functions.
};

}  // namespace onnx2expr::expr

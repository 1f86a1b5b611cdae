#pragma once

#include <map>
#include <string>
#include <vector>

#include "importer/request/options.h"

namespace onnx2expr::test {

/// A package that may or may not deploy, and a request to add a model to its schema `doc`.
struct RandomApplication {
  explicit RandomApplication(unsigned seed);

  std::map<std::string, std::string> files;
  /// For a model with the inputs `x`, a row of two, and `t`, a vector of four.
  Options options;
  std::vector<std::string> row;
  std::string vector;
  /// The global phase of a child that is written after the model. It gives three times the score.
  std::string later_child;
};

/// The type of a feature that the generator uses, in a profile that has it.
std::string type_in_random_application(const std::string& feature);

}  // namespace onnx2expr::test

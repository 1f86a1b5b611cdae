#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "expr/syntax/program.h"
#include "importer/data/dtype.h"

namespace onnx2expr::importer {

/// How a program's functions and features stand to the model, beyond its inputs and outputs.
struct Interface {
  /// The score is the cell at `offset` of `value`, whose function is the score's.
  struct Score {
    expr::Output value;
    std::int64_t offset = 0;
  };

  std::vector<expr::Output> exposed;  ///< Those that are not outputs too.
  std::optional<Score> score;
  /// The scalar features that hold only integers or bools.
  std::map<std::string, DType> whole_features;
};

}  // namespace onnx2expr::importer

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "expr/syntax/program.h"
#include "importer/bind/sizes.h"
#include "importer/data/dtype.h"

namespace onnx2expr::importer {

/// How a program's functions and features stand to the model, beyond its inputs and outputs.
struct Interface {
  /// The score is the cell at `offset` of `value`, whose function is the score's.
  struct Score {
    expr::Output value;
    std::int64_t offset = 0;
  };
  /// A value of the model that a score expression reads under `name`: all of it, or one cell.
  struct Term {
    std::string name;
    expr::Output value;
    std::optional<std::int64_t> offset;
  };

  std::vector<expr::Output> exposed;  ///< Those that are not outputs too.
  std::optional<Score> score;
  /// The scalar features that hold only integers or bools.
  std::map<std::string, DType> whole_features;
  /// If there are any, the name of the score's value is an expression over them.
  std::vector<Term> terms = {};
  InputSizes sizes = {};
};

}  // namespace onnx2expr::importer

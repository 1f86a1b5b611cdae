#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "expr/base/error.h"
#include "expr/syntax/program.h"
#include "importer/request/options.h"

namespace onnx2expr {

struct Conversion {
  expr::Program program;
  std::vector<Diagnostic> remarks;  ///< Warnings and notes.
};

/// Converts a model. Throws Error, which names every node in the way.
/// Any number of conversions may run at once.
Conversion convert(const Source& source, const Options& options = {});

struct OperatorInfo {
  std::string domain;
  std::string name;
  std::vector<int> versions;  ///< Those that ONNX defines; empty for another domain's operator.
  std::string refusal;        ///< Empty if the operator is converted.
};

/// Every operator that is converted or refused, sorted by domain and name.
std::vector<OperatorInfo> list_operators();

std::string_view version();

}  // namespace onnx2expr

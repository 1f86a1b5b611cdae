#pragma once

#include <map>
#include <string>
#include <vector>

namespace onnx2expr::test {

/// A package that deploys, and whose schema `doc` serves one model through `onnx()`.
struct OnnxApplication {
  explicit OnnxApplication(unsigned seed);

  std::map<std::string, std::string> files;
  std::string graph;       ///< The model, in ONNX's text format.
  std::string model_path;  ///< Where it belongs.
  /// Those whose first phase reads the model. It also reads the attributes `price`, `row` and
  /// `list`, and `query(list)`.
  std::vector<std::string> profiles;
};

}  // namespace onnx2expr::test

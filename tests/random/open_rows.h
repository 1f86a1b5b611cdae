#pragma once

#include <string>

namespace onnx2expr::test {

/// A model of the inputs `x`, with any number of rows of three floats, and `q`, with one such row.
/// It computes with the rows and with their number, and gives one float.
struct RandomRowsModel {
  explicit RandomRowsModel(unsigned seed);

  std::string graph;
  /// Whether it does something that mapped dimensions may not allow, such as reading the last row.
  bool may_be_refused = false;
};

}  // namespace onnx2expr::test

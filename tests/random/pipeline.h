#pragma once

#include "tests/random/random_model.h"

namespace onnx2expr::test {

struct RandomPipeline {
  RandomModel model;
  /// For each cell of the output, a bound on the error of computing node after node in float. A
  /// step that happens to be exact, as subtracting the mean from a timestamp is, adds nothing.
  std::vector<double> plain_errors;
};

/// Layers, activations, offsets and scales over features of any size from 1e-6 to 1e9, with full
/// mantissas. Many of the offsets cancel the leading digits.
RandomPipeline random_pipeline(std::uint64_t seed);

}  // namespace onnx2expr::test

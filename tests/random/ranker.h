#pragma once

#include <vector>

#include "tests/support/check.h"

namespace onnx2expr::test {

struct RandomRanker {
  std::string text;
  Options options;
  /// The last has a cell that is not finite, if the model reads floats.
  std::vector<Arrays> inputs;
};

/// A ranking architecture with random sizes and variations, which the optimiser has much to do on.
/// Its output is `y`, and the sum of that, `s`, is the score.
RandomRanker random_ranker(unsigned seed);

}  // namespace onnx2expr::test

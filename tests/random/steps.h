#pragma once

#include "tests/random/draft.h"

namespace onnx2expr::test::random {

/// Tries to add a node that reads `x`. It avoids only what ONNX leaves undefined, results that hang
/// on the order of a sum, and the cases in docs/numbers.md.
using Step = void (*)(Draft& d, const Known& x);
using Steps = std::vector<Step>;

// One for each file. A step that is listed twice is taken twice as often.
Steps cellwise_steps();
Steps control_steps();
Steps layer_steps();
Steps ml_steps();
Steps movement_steps();
Steps reduction_steps();

}  // namespace onnx2expr::test::random

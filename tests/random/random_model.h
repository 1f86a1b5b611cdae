#pragma once

#include <cstdint>

#include "tests/support/check.h"

namespace onnx2expr::test {

struct RandomModel {
  std::string text;
  Row row;  ///< Its outputs are ONNX Runtime's.
  /// Binds some of the inputs to attributes, so that the optimiser has both sides to work with.
  Options options;
};

/// A valid model of mixed operators, opsets, types and shapes, with size-1 and empty axes, ranks
/// above 10, shared values and non-finite inputs. All its names hold the seed.
RandomModel random_model(std::uint64_t seed);

}  // namespace onnx2expr::test

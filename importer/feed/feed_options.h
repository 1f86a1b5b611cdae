#pragma once

#include <cstdint>
#include <functional>

#include "expr/base/error.h"

namespace onnx2expr {

/// Counts of operations.
struct FeedSummary {
  std::int64_t operations = 0;
  std::int64_t stored = 0;  ///< That got a field.
  /// That got none, though they have all its inputs, since it could not be relied on.
  std::int64_t unreliable = 0;
  std::int64_t bad = 0;  ///< That could not be read.
};

struct FeedOptions {
  /// Whether to write only an update of the stored fields for each put, and nothing else.
  bool updates = false;
  bool hex = false;  ///< Whether tensors are written in hexadecimal digits.
  int threads = 0;   ///< By default one for each core.

  // These are called in the order of the input, on the caller's thread.

  /// With an error for each bad operation, and a note for each unreliable one.
  std::function<void(const Diagnostic&)> report = {};
  std::function<void(const FeedSummary&)> progress = {};
};

}  // namespace onnx2expr

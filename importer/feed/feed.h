#pragma once

#include <functional>
#include <istream>
#include <ostream>
#include <span>

#include "expr/base/error.h"
#include "expr/syntax/program.h"

namespace onnx2expr {

/// Counts of operations.
struct FeedSummary {
  std::int64_t operations = 0;
  std::int64_t stored = 0;  ///< That got a field.
  /// That got none, though they have all its inputs, since it could not be relied on.
  std::int64_t unreliable = 0;
  std::int64_t bad = 0;  ///< That could not be read.
  /// Whether the feed is cut off, or has an operation past the limit, which ends it.
  bool is_cut_short = false;
};

struct FeedOptions {
  /// Whether to write only an update of the stored fields for each put, and nothing else.
  bool updates = false;
  bool hex =
      false;  ///< Whether tensors are written in hexadecimal digits.
              /// Whether an operation that gives nothing gives an empty line, so that each has one.
  bool answers_all = false;
  int threads = 0;  ///< By default one for each core.

  // These are called in the order of the input, on the caller's thread.

  /// With an error for each bad operation, and a note for each unreliable one.
  std::function<void(const Diagnostic&)> report = {};
  std::function<void(const FeedSummary&)> progress = {};
};

/// Copies Vespa's feed operations from `in` to `out` as JSON Lines, and adds the fields that the
/// programs precompute. One that cannot be read goes through as it is. It stops if `out` fails.
FeedSummary feed(std::span<const expr::Program> programs, std::istream& in, std::ostream& out,
                 const FeedOptions& options = {});

}  // namespace onnx2expr

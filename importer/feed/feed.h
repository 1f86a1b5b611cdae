#pragma once

#include <istream>
#include <ostream>
#include <span>

#include "expr/syntax/precomputation.h"
#include "importer/feed/feed_options.h"

namespace onnx2expr {

/// Copies Vespa's feed operations from `in` to `out` as JSON Lines, and adds the fields that the
/// programs precompute. One that cannot be read goes through as it is. It stops if `out` fails.
FeedSummary feed(std::span<const expr::Program> programs, std::istream& in, std::ostream& out,
                 const FeedOptions& options = {});

}  // namespace onnx2expr

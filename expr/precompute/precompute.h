#pragma once

#include <optional>

#include "expr/optimize/optimize.h"
#include "expr/precompute/fed_inputs.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {

struct StorageRequest {
  static constexpr std::int64_t default_max_bytes = 4096;

  std::string model;
  std::vector<FedInput> inputs;
  std::int64_t max_bytes = default_max_bytes;
};

/// Roots that read some values from a field of the document, if it is current.
struct Precomputed {
  Optimized optimized;
  Id guard;
  /// Without what only the application and the emitter know.
  Precomputation precomputation;
};

struct Storage {
  /// By rising size and falling time. The first stores nothing.
  std::vector<StorageChoice> choices;
  std::optional<Precomputed> chosen;
};

/// Divides the work between the feed and ranking. `whole` is what optimize() makes of `lowered`.
/// Throws Error.
Storage precompute(Graph& graph, const Ids& lowered, const Optimized& whole, const Target& target,
                   const StorageRequest& request);

}  // namespace onnx2expr::expr

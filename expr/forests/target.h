#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace onnx2expr::expr {

/// Whether a profile has `vespa.eval.use_fast_forest`.
enum class FastForest : std::uint8_t {
  off,      ///< It cannot be turned on.
  offered,  ///< We turn it on, but some who run the trees may not have it.
  fixed,    ///< The profile and all that inherit it have it.
  stated,   ///< The same, by the user's own setting.
};

/// What the application says about the place where trees will run.
struct ForestTarget {
  enum class Values : std::uint8_t { floats, integers };

  FastForest fast_forest = FastForest::offered;
  bool is_container = false;  ///< Whether all of the model is for the container.
  bool reshapes = true;       ///< Whether splits may be mirrored and reordered.

  /// Of the attributes whose types allow no other, by their rank features.
  std::map<std::string, Values> values = {};
};

}  // namespace onnx2expr::expr

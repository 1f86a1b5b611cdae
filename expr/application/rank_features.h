#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/syntax/environment.h"
#include "expr/values/feature.h"

namespace onnx2expr::expr {

/// One of Vespa's built-in rank features, other than `attribute`, `query` and `constant`.
struct RankFeature {
  enum class Takes : std::uint8_t {
    anything,
    something,  ///< At least one argument.
    field,      ///< A field's name first.
    features,   ///< Among its arguments are features or functions, which it reads.
  };

  std::string_view name;
  Takes takes;
  Dependencies dependencies;
};

/// Null if there is none of that name.
const RankFeature* find_rank_feature(std::string_view name);
std::vector<std::string> rank_feature_names();

/// The type of a built-in feature that its text decides: a scalar for all but a few. Throws Error.
Type type_of_rank_feature(const FeatureRef& feature);

}  // namespace onnx2expr::expr

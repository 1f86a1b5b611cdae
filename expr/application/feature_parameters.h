#pragma once

#include <optional>

#include "expr/application/application.h"
#include "expr/values/feature.h"

/// What the backend demands of the arguments and the output of a built-in rank feature. Deployment
/// does not check these, so a content node would be the first to refuse them.
namespace onnx2expr::expr {

/// Why the backend would refuse the feature, as far as the package shows. Whether its fields exist
/// is not checked here.
std::optional<Problem> misuse_of(const FeatureRef& feature, const Fields& fields, bool is_streaming,
                                 const Place& place);

/// The arguments of a built-in feature that must be the names of fields.
std::vector<std::string> fields_named_by(const FeatureRef& feature);

}  // namespace onnx2expr::expr

#pragma once

#include <span>

#include "expr/application/application.h"
#include "expr/values/type.h"

namespace onnx2expr::expr {

/// The profiles that a new profile called `name` must inherit to read `features`: those that define
/// the functions and constants among them. Throws Problem unless there is one way to choose.
std::vector<const Profile*> choose_parents(const Application& application,
                                           const SchemaModel& schema, const std::string& name,
                                           std::span<const FeatureRef> features);

/// The profile that `flag` names. Throws Problem.
const Profile& require_profile(const SchemaModel& schema, const std::string& name,
                               std::string_view flag);

/// The user's profile that a model goes into. Throws Problem.
const Profile& require_target(const SchemaModel& schema, const std::string& name);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/application/application.h"

/// What deployment, or the backend's check during it, would reject.
namespace onnx2expr::expr {

/// In a profile, with the functions and phases that it inherits.
std::vector<Problem> problems_of(const Application& application, const Profile& profile);

/// In a schema, but outside any one profile.
std::vector<Problem> problems_of(const SchemaModel& schema);

}  // namespace onnx2expr::expr

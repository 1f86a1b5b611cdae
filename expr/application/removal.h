#pragma once

#include "expr/application/application.h"

namespace onnx2expr::expr {

/// An application without one of the models that we wrote.
struct WithoutModel {
  /// Throws Error if there is no such model, if something still calls it, or if the package would
  /// not deploy.
  WithoutModel(const std::shared_ptr<const Application>& before, const std::string& schema,
               const std::string& name);

  Sources sources;
  /// The model's own, in the application before. A migrated model may have several.
  std::vector<const Profile*> profiles;
  std::vector<Diagnostic> remarks;
};

}  // namespace onnx2expr::expr

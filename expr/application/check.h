#pragma once

#include "expr/application/application.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// A model that a change adds to a schema.
struct AddedModel {
  const Program* program;
  std::string schema;
};

struct Findings {
  /// What the change causes, and what is wrong in the profiles that it writes.
  std::vector<Problem> errors;
  /// What was wrong before and stays so, and what cannot be told.
  std::vector<Problem> warnings;
};

/// Checks an application as it would be after a change.
Findings check_change(const Application& before, const Application& after,
                      std::span<const AddedModel> models);

}  // namespace onnx2expr::expr

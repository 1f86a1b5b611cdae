#pragma once

#include <optional>

#include "expr/application/application.h"
#include "expr/base/error.h"
#include "expr/syntax/program.h"

namespace onnx2expr::importer {

/// Whether its constants are so many that writing them as text hurts in any package.
bool is_heavy_as_text(const expr::Program& program);

/// Where a schema has a global phase, the container loads a profile's constants again for each
/// profile that has them. Returns how often that is, and otherwise 0.
std::size_t loads_in_container(const expr::Application& application, const std::string& schema,
                               const std::string& profile);

/// A warning if its constants hurt as text.
std::optional<Diagnostic> warning_of_text(const expr::Program& program, std::size_t loads);

}  // namespace onnx2expr::importer

#pragma once

#include "importer/migrate/migrate.h"

namespace onnx2expr::importer {

/// The project with the migrated models added at its end, or a new one. Throws Error, also if one
/// of them is over a budget that the project sets for all its models.
Migration::File project_after(const std::filesystem::path& file, Migration& migration);

}  // namespace onnx2expr::importer

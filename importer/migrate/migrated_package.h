#pragma once

#include "expr/emit/writers.h"
#include "importer/migrate/migrant.h"

namespace onnx2expr::importer {

/// An application with some of its models migrated, in memory.
struct MigratedPackage {
  /// Converts each copy as a build of the edited package will, so that it finds nothing to change.
  /// Throws Error if the package would not deploy.
  MigratedPackage(const std::shared_ptr<const expr::Application>& before,
                  std::span<const Migrant* const> migrants, const expr::Surroundings& surroundings);

  std::map<const Migrant::Copy*, Conversion> conversions;
  std::vector<Migration::File> files;
  std::vector<Diagnostic> warnings;  ///< Of what was wrong before.
};

}  // namespace onnx2expr::importer

#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "expr/base/error.h"
#include "importer/request/options.h"

/// Reading and writing Vespa application packages. Each function throws Error.
namespace onnx2expr {

/// The folder with the package's sources: `folder` itself, or `src/main/application` in a Maven
/// project. The functions here take either, and the paths that they return start at this one.
std::filesystem::path package_root(const std::filesystem::path& folder);

/// `name` may be left out if the package has only one schema.
Schema read_schema(const std::filesystem::path& root, const std::string& name = {});

/// Checks the package as it would be with the model, adds it, and removes the files of its earlier
/// conversions. Whatever happens on the way, the package holds the old model or the new one.
/// Returns the files' paths in it.
std::vector<std::string> write_package(const expr::Program& program,
                                       const Destination& destination);

/// The bytes of all the files that write_package() writes.
std::int64_t package_size(const expr::Program& program, const Destination& destination);

struct StaleFile {
  std::string path;
  std::string state;  ///< "is missing", "differs" or "is left over".
};

/// The files that write_package() would change.
std::vector<StaleFile> check_package(const expr::Program& program, const Destination& destination);

struct PackagedModel {
  const expr::Program* program;
  Destination destination;
};

enum class UpdateMode : std::uint8_t {
  write,
  rehearse,  ///< Fails as writing would, but changes nothing.
  check,     ///< Only compares, so a file that is not ours to replace is no failure.
};

struct PackageUpdate {
  /// Of each model: its large constants, and last its profile or `.model` file.
  std::vector<std::vector<std::string>> paths;
  std::vector<StaleFile> stale;  ///< Before the update.
                                 /// For a check: one error for each stale model, which says what
                                 /// has changed, by its file.
  std::vector<std::pair<std::string, Diagnostic>> staleness;
  std::vector<std::string> others;  ///< What onnx2expr wrote for other models than these.
  std::vector<Diagnostic> remarks;
};

/// Takes back what a run that was killed has left half done, and returns a note if there was one.
/// build() and remove_model() do this first.
std::vector<Diagnostic> recover_package(const std::filesystem::path& root);

/// write_package() or check_package() for several models of one package, which are judged together
/// and written all or none. A model that reads another must come after it.
PackageUpdate update_package(std::span<const PackagedModel> models, UpdateMode mode);

}  // namespace onnx2expr

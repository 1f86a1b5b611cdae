#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "expr/cost/estimate.h"
#include "importer/compile/convert.h"

/// Replacing Vespa's `onnx()`, `lightgbm()` and `xgboost()` by expressions. See docs/migrate.md.
/// Both functions throw Error.
namespace onnx2expr {

struct MigrateOptions {
  bool all = false;                      ///< Whether those that would be no faster move too.
  std::vector<std::string> models = {};  ///< By default all are considered.
  /// Called with each model's name before it is tried.
  std::function<void(const std::string&)> progress = {};
  /// The project file to record the models in. By default there is none.
  std::filesystem::path project = {};
  /// Rows on which the scores are compared too, in any form that verify() reads.
  std::filesystem::path data = {};
};

struct Migration {
  enum class Verdict : std::uint8_t {
    migrated,
    // These three move with `all`.
    slower,
    global_phase,
    gpu,
    not_chosen,
    unused,
    obstacle,  ///< In the model, or in the way that the application uses it.
    differs,   ///< From ONNX Runtime or from Vespa's import, so the served score would change.
  };

  /// One conversion, which a project has to repeat after retraining.
  struct Copy {
    std::string schema;
    Options options;
    expr::Program program;
    expr::ReachedCost beyond = {};  ///< What its inputs cost.
  };

  struct Model {
    std::string name;
    std::string place;           ///< `path:line`, from the package's root.
    std::filesystem::path file;  ///< Empty if it cannot be read.
    /// The phases and the lists of features that compute it.
    std::vector<std::string> readers;
    /// Estimates for one evaluation, if the model converts.
    std::optional<double> onnx_microseconds = {};
    std::optional<double> expression_microseconds = {};
    Verdict verdict = Verdict::migrated;
    std::string reason = {};
    std::vector<Diagnostic> details = {};  ///< Such as every node in the way.
    /// One for each profile that uses the model and inherits no other that does.
    std::vector<Copy> copies = {};
    /// The estimate with `precompute`, if that would store something.
    std::optional<double> precomputed_microseconds = {};
  };

  struct File {
    std::filesystem::path path;         ///< From the package's root, or else absolute.
    std::optional<std::string> before;  ///< Nothing for a new one.
    std::string after;
  };

  std::filesystem::path root;
  std::vector<Model> models;
  std::vector<File> files;  ///< Each after those that it needs.
  /// Among them, the names that change in lists of features.
  std::vector<Diagnostic> remarks;
};

/// Converts, verifies against ONNX Runtime and checks the package as it would be. Writes nothing,
/// so after a run that was killed, call recover_package() first.
Migration plan_migration(const std::filesystem::path& application,
                         const MigrateOptions& options = {});

/// Writes all of the files, or none. Fails if one has changed since the plan was made.
void apply_migration(const Migration& migration);

}  // namespace onnx2expr

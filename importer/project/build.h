#pragma once

#include "expr/cost/estimate.h"
#include "importer/package/package.h"
#include "importer/verify/verify.h"

namespace onnx2expr {

inline const std::filesystem::path default_project = "onnx2expr.toml";

/// The exit status of a check or a verification that finds a difference.
inline constexpr int found_difference = 1;

struct BuildOptions {
  bool check = false;   ///< Whether only to compare the packages with what would be written.
  bool verify = false;  ///< Whether to verify each model before it is written.
  std::filesystem::path data = {};  ///< The rows to verify every model on.
  /// Called on the thread that is about to convert a model. It may set the request's callbacks, and
  /// its result is kept until that model is done.
  std::function<std::shared_ptr<void>(Request&)> watch = {};
};

struct Build {
  struct Model {
    /// 0, `found_difference` or a Fault.
    int status() const;

    Request request;  ///< With its schema filled in.
    std::optional<Conversion> conversion = {};
    std::optional<Verification> verification = {};
    std::optional<Error> error = {};
    /// What the model reads, and the rest of its phase, cost in the application.
    expr::ReachedCost beyond = {};
  };
  struct Package {
    std::filesystem::path folder;
    bool is_check = false;
    PackageUpdate update;
  };

  /// The worst of the models' and the packages', which is the command's exit status.
  int status() const;

  std::vector<Model> models;
  std::vector<Package> packages;
  std::optional<Error> error;  ///< Why a package could not be checked or written.
};

/// Converts the models in parallel, holds each to its budgets, and checks and writes those of one
/// package together. If a request is wrong, nothing is written. A model that fails otherwise holds
/// up no other, so failures are part of the result.
Build build(std::vector<Request> requests, const BuildOptions& options = {});

/// The same for the models of a project file. Throws Error if that cannot be read.
Build build_project(const std::filesystem::path& file = default_project,
                    const BuildOptions& options = {});

struct Removal {
  /// The paths start at the working folder.
  std::vector<std::filesystem::path> edited;
  std::vector<std::filesystem::path> deleted;
  std::vector<Diagnostic> remarks;
};

/// Takes a written model out of its package and out of its project, and undoes its edits of the
/// user's files. Without a `project`, that is the one that the model's header names, or else the
/// one in the working folder. Throws Error, and then changes nothing.
Removal remove_model(const std::string& name, const Destination& destination);

/// The models of a project file, with paths that start at the working folder. Throws Error.
std::vector<Request> read_project(const std::filesystem::path& file = default_project);

}  // namespace onnx2expr

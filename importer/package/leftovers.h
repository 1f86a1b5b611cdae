#pragma once

#include <set>

#include "expr/application/sources.h"

namespace onnx2expr::importer {

/// The files of constants that nothing reads any more. All paths start at `root`.
struct Leftovers {
  /// Those of the models' earlier conversions that are not `wanted`, and that neither `sources`
  /// nor the `.model` files `kept_models` name.
  std::vector<std::string> find(const std::filesystem::path& root,
                                const expr::Sources& sources) const;

  std::set<std::string> profiles = {};   ///< The names that their files start with.
  std::set<std::string> stateless = {};  ///< The names of `.model` files.
  std::vector<std::string> kept_models = {};
  std::set<std::string> wanted = {};
};

/// Everything under `models/`.
std::vector<std::filesystem::path> files_under_models(const std::filesystem::path& root);

}  // namespace onnx2expr::importer

#pragma once

#include <set>

#include "expr/application/sources.h"
#include "importer/package/package.h"

namespace onnx2expr::importer {

/// The constant files of earlier conversions of `models` that are not `wanted`, and that neither
/// `sources` nor the `.model` files `kept_models` name. All paths start at `root`.
std::vector<std::string> leftovers(const std::filesystem::path& root,
                                   std::span<const PackagedModel> models,
                                   const expr::Sources& sources,
                                   const std::vector<std::string>& kept_models,
                                   const std::set<std::string>& wanted);

}  // namespace onnx2expr::importer

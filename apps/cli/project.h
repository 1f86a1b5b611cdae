#pragma once

#include "apps/cli/arguments.h"

/// The project file, onnx2expr.toml. Both functions throw Error.
namespace onnx2expr::cli {

inline const std::filesystem::path default_project = "onnx2expr.toml";
inline constexpr std::int64_t project_format_version = 1;

/// Its models, with their paths made relative to the working directory.
std::vector<Job> read_project(const std::filesystem::path& file);

/// Writes a project of this one model with the options that were given, unless the file exists.
void write_starter_project(const std::filesystem::path& file, const Invocation& invocation,
                           const Inspection& inspection);

}  // namespace onnx2expr::cli

#pragma once

#include "apps/cli/reporter.h"

/// The project file, onnx2expr.toml. The functions throw Error.
namespace onnx2expr::cli {

inline const std::filesystem::path default_project = "onnx2expr.toml";
inline constexpr std::int64_t project_format_version = 1;

/// Its models, with their paths made relative to the working directory.
std::vector<Job> read_project(const std::filesystem::path& file);

/// Writes a project of this one model with the options that were given, unless the file exists.
void write_starter_project(const std::filesystem::path& file, const Invocation& invocation,
                           const Inspection& inspection);

/// The project with the migrated models added at its end, or a new one. Throws if one of them is
/// over a budget that the project sets for all its models.
Migration::File project_after(const std::filesystem::path& file, const Migration& migration,
                              Reporter& reporter);

std::string toml_string(const std::string& text);

}  // namespace onnx2expr::cli

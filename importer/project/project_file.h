#pragma once

#include "importer/request/options.h"

/// Reading and writing onnx2expr.toml. The functions throw Error.
namespace onnx2expr::importer {

inline constexpr std::int64_t project_format_version = 1;

/// One `[[model]]`, with the keys at the top of the file that apply to it.
struct ProjectEntry {
  Request request;
  /// The line of each key, such as `into` or `bind.x`.
  std::map<std::string, std::int64_t> lines = {};
};

std::vector<ProjectEntry> read_entries(const std::filesystem::path& file);

/// A request of just the keys at the top of the file, which need not have any models yet.
ProjectEntry read_shared_keys(const std::filesystem::path& file);

/// The file's text without the `[[model]]`s for which `goes` holds. Their requests have only the
/// keys that say where a model is written. Comments on lines of their own stay.
std::string text_without(const std::filesystem::path& file, const std::string& text,
                         const std::function<bool(const Request&)>& goes);

bool has_models(const std::filesystem::path& file);

/// Whether `text` is TOML at all.
bool is_toml(std::string_view text);

/// The first line of a new project.
std::string project_opening();

/// A `[[model]]` with each option that does not have its default. Paths start at `project`'s
/// folder.
std::string entry_text(const Request& request, const std::filesystem::path& project);

std::string toml_string(const std::string& text);

}  // namespace onnx2expr::importer

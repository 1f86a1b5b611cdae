#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "importer/project/project_file.h"
#include "importer/request/option_table.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

/// A file may be a link, which is to be followed again after retraining. So only the links in its
/// folders are resolved.
std::string path_in_project(const fs::path& path, const fs::path& project) {
  if (path.empty()) return {};
  const fs::path folder = fs::absolute(project).parent_path();
  if (path.is_relative() && folder == fs::current_path())
    return path.lexically_normal().generic_string();
  if (fs::is_directory(path)) return fs::proximate(fs::absolute(path), folder).generic_string();
  return (fs::proximate(fs::absolute(path).parent_path(), folder) / path.filename())
      .lexically_normal()
      .generic_string();
}

std::string lines_for(const Option& option, const std::vector<Setting>& settings,
                      const fs::path& project) {
  std::string lines;
  std::vector<std::string> items;
  for (const Setting& setting : settings) {
    const std::string text = setting.text + path_in_project(setting.path, project);
    const std::string value = setting.toml.empty() ? toml_string(text) : setting.toml;
    if (option.holds_json)
      items.push_back(toml_string(*setting.entry + '=' + text));
    else if (option.form == Option::Form::list)
      items.push_back(value);
    else
      lines += fmt::format("{}{} = {}\n", option.key,
                           setting.entry ? '.' + toml_string(*setting.entry) : "", value);
  }
  return items.empty() ? lines : fmt::format("{} = [{}]\n", option.key, fmt::join(items, ", "));
}

}  // namespace

std::string project_opening() {
  return fmt::format("format-version = {}\n", project_format_version);
}

std::string entry_text(const Request& request, const fs::path& project) {
  std::string text = "\n[[model]]\n";
  for (const Option& option : option_table())
    text += lines_for(option, option.spell(request), project);
  return text;
}

std::string toml_string(const std::string& text) {
  // JSON's strings are also TOML's.
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace onnx2expr::importer

#include "importer/package/leftovers.h"

#include <ranges>

#include "expr/base/files.h"
#include "expr/emit/package_files.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

/// It goes by the text, so that a file that does not parse keeps its constants too.
void add_file_names(std::string_view text, std::set<std::string>& names) {
  for (const std::string_view extension : {".json", ".tbf"}) {
    for (std::size_t at = text.find(extension, 1); at != std::string_view::npos;
         at = text.find(extension, at + 1)) {
      const std::size_t start = text.find_last_of("/: \t\n\".", at - 1) + 1;
      names.emplace(text.substr(start, at + extension.size() - start));
    }
  }
}

}  // namespace

std::vector<fs::path> files_under_models(const fs::path& root) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(root / "models", error), end; !error && entry != end;
       entry.increment(error))
    files.push_back(entry->path().lexically_relative(root));
  return files;
}

std::vector<std::string> Leftovers::find(const fs::path& root, const expr::Sources& sources) const {
  std::set<std::string> named;
  for (const auto& file : std::views::values(sources.files)) add_file_names(file->text, named);
  for (const std::string& file : kept_models) add_file_names(contents(root / file), named);

  std::map<fs::path, std::set<std::string>> owners = {{"constants", profiles},
                                                      {"weights", profiles}};
  for (const std::string& name : stateless) owners["models/" + name + "_constants"] = {name};
  std::vector<std::string> paths;
  for (const auto& [folder, names] : owners) {
    for (const fs::path& entry : sorted_entries(root / folder)) {
      const std::string name = entry.filename().string();
      const std::string owner = name.substr(0, name.find('-'));
      const std::string path = (folder / name).generic_string();
      if (names.contains(owner) && expr::is_constant_file(name, owner) && !wanted.contains(path) &&
          !named.contains(name))
        paths.push_back(path);
    }
  }
  return paths;
}

}  // namespace onnx2expr::importer

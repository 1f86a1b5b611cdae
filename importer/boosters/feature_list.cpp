#include "importer/boosters/feature_list.h"

#include <set>
#include <utility>

#include "importer/data/text_lines.h"

namespace onnx2expr::importer {
namespace {

/// As Vespa reads the file: one name on each line that is neither blank nor a comment.
Strings names_in(const std::filesystem::path& file) {
  Strings names;
  std::set<std::string> seen;
  for (auto& [number, name] : read_lines(file)) {
    if (name.starts_with('#')) continue;
    if (!seen.insert(name).second)
      throw invalid("'{}' is listed twice", name)
          .with_hint("name each column once")
          .at_line(number);
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

void apply_feature_list(Booster& booster, const std::filesystem::path& model_file) {
  const std::filesystem::path file =
      model_file.parent_path() / (model_file.stem().string() + "-features.txt");
  if (std::error_code ignored; booster.library != Booster::Library::xgboost || model_file.empty() ||
                               !booster.facts.has_column_order || !exists(file, ignored))
    return;
  try {
    const Strings names = names_in(file);
    if (names.size() < booster.features.size() ||
        (!booster.facts.is_dump && names.size() > booster.features.size())) {
      throw invalid("it lists {} names, but the model has {} columns", names.size(),
                    booster.features.size())
          .with_hint("write one line for each column, in the order of training");
    }
    booster.features.resize(checked_width("features", static_cast<double>(names.size())));
    for (std::size_t i = 0; i < names.size(); ++i)
      booster.facts.former_names.push_back(std::exchange(booster.features[i].name, names[i]));
  } catch (const Error& error) {
    throw error.within(file.string());
  }
}

}  // namespace onnx2expr::importer

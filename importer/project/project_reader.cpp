#include <set>
#include <sstream>

#include <toml++/toml.h>
#include <nlohmann/json.hpp>

#include "expr/base/files.h"
#include "expr/base/text.h"
#include "importer/project/model_names.h"
#include "importer/project/project_file.h"
#include "importer/request/option_table.h"

namespace onnx2expr::importer {
namespace {

namespace fs = std::filesystem;

nlohmann::json json_of(const toml::node& node) {
  std::ostringstream text;
  text << toml::json_formatter(node);
  return nlohmann::json::parse(text.view());
}

std::int64_t line_of(const toml::key& key) { return key.source().begin.line; }

class ProjectReader {
 public:
  explicit ProjectReader(const fs::path& file) : folder_(file.parent_path()) {
    if (!fs::is_regular_file(file))
      throw invalid("there is no such file")
          .with_hint("'onnx2expr inspect MODEL --init' writes one");
    try {
      root_ = toml::parse(read_file(file));
    } catch (const toml::parse_error& error) {
      throw invalid("{}", error.description()).at_line(error.source().begin.line);
    }
    if (const toml::node* version = root_.get("format-version");
        version != nullptr && version->value<std::int64_t>() != project_format_version)
      throw invalid("the file is for a later version of onnx2expr")
          .at_line(version->source().begin.line);
    root_.erase("format-version");
  }

  bool has_models() const { return root_.contains("model"); }

  ProjectEntry shared_keys() const {
    ProjectEntry entry;
    for (const auto& [key, value] : root_) {
      if (key != "model") read_key(key, value, entry);
    }
    return entry;
  }

  std::vector<ProjectEntry> entries() {
    shared_keys();  // A wrong value is an error even if every model overrides it.
    const toml::array* models = root_["model"].as_array();
    if (models == nullptr || !models->is_array_of_tables())
      throw wrong_usage("the project has no models").with_hint("start each with [[model]]");
    std::vector<ProjectEntry> all;
    for (const toml::node& model : *models) all.push_back(read_model(*model.as_table()));
    share_entries(all);
    return all;
  }

 private:
  static const Option& option_for(const toml::key& key) {
    const auto found = std::ranges::find(option_table(), key.str(), &Option::key);
    if (found != option_table().end()) return *found;
    std::vector<std::string> keys = {"model"};
    std::ranges::transform(option_table(), std::back_inserter(keys), &Option::key);
    throw wrong_usage("the key '{}' is not known", key.str())
        .with_hint(fmt::format("did you mean '{}'?", expr::nearest_names(key.str(), keys, 1)[0]))
        .at_line(line_of(key));
  }

  void read_value(const Option& option, const nlohmann::json& value, const std::string& name,
                  std::int64_t line, ProjectEntry& entry) const {
    try {
      option.read(entry.request, value, folder_);
      entry.lines[name] = line;
    } catch (const Error& error) {
      throw error.within(name).at_line(line);
    }
  }

  void read_entry(const Option& option, const toml::key& name, const toml::node& value,
                  ProjectEntry& entry) const {
    read_value(option, {{std::string(name), json_of(value)}},
               fmt::format("{}.{}", option.key, name.str()), line_of(name), entry);
  }

  void read_key(const toml::key& key, const toml::node& value, ProjectEntry& entry) const {
    const Option& option = option_for(key);
    if (option.form != Option::Form::entries || !value.is_table())
      return read_value(option, json_of(value), option.key, line_of(key), entry);
    for (const auto& [name, item] : *value.as_table()) read_entry(option, name, item, entry);
  }

  /// Whether an entry at the top, such as `bind.x`, goes only to the models that it concerns.
  static bool is_selective(const Option& option) {
    return option.entry == Option::Entry::input || option.entry == Option::Entry::symbol ||
           option.key == "default";
  }

  /// A key at the top applies to each model that does not have its own.
  ProjectEntry read_model(const toml::table& model) const {
    ProjectEntry entry;
    for (const auto& [key, value] : root_) {
      if (key == "model") continue;
      if (value.is_table() ? !is_selective(option_for(key)) : !model.contains(key))
        read_key(key, value, entry);
    }
    for (const auto& [key, value] : model) read_key(key, value, entry);
    const char* missing = entry.request.model.file.empty()         ? "file"
                          : entry.request.destination.root.empty() ? "package"
                                                                   : nullptr;
    if (missing != nullptr)
      throw wrong_usage("the model has no '{}'", missing).at_line(model.source().begin.line);
    return entry;
  }

  void share_entries(std::vector<ProjectEntry>& all) const {
    // Which features a model reads depends on its bindings, which come earlier in the table.
    std::vector<std::optional<ModelNames>> names(all.size());
    SchemaCache schemas;
    for (const Option& option : option_table()) {
      const toml::table* shared = root_[option.key].as_table();
      if (shared == nullptr || !is_selective(option)) continue;
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (!names[i] || option.entry == Option::Entry::feature)
          names[i].emplace(all[i].request, schemas);
      }
      for (const auto& [name, value] : *shared) share_entry(option, name, value, names, all);
    }
  }

  void share_entry(const Option& option, const toml::key& key, const toml::node& value,
                   const std::vector<std::optional<ModelNames>>& names,
                   std::vector<ProjectEntry>& all) const {
    const std::string name(key);
    const auto has_it = [&](const auto& model) { return model->has(option.entry, name); };
    const auto had_it = [&](const auto& model) { return model->had(name); };
    const auto may_have_had_it = [&](const auto& model) { return model->may_have_had(name); };
    // An entry that no model has any more goes to those that lost it, which make a note of that.
    std::function<bool(const std::optional<ModelNames>&)> gets_it = has_it;
    if (std::ranges::none_of(names, has_it) && option.entry != Option::Entry::symbol) {
      if (std::ranges::any_of(names, had_it))
        gets_it = had_it;
      else if (std::ranges::all_of(names, may_have_had_it))
        gets_it = may_have_had_it;
    }
    if (std::ranges::none_of(names, gets_it)) {
      throw wrong_usage("{}: no model has '{}'", option.key, name)
          .with_hint("'onnx2expr inspect MODEL' lists the inputs")
          .at_line(line_of(key));
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Options& own = all[i].request.options;
      const bool has_own =
          std::ranges::count(option.spell(all[i].request), name, &Setting::entry) > 0 ||
          (option.key == "bind" && own.constants.contains(name)) ||
          (option.key == "const" && own.bindings.contains(name));
      if (gets_it(names[i]) && !has_own) read_entry(option, key, value, all[i]);
    }
  }

  fs::path folder_;
  toml::table root_;
};

}  // namespace

std::vector<ProjectEntry> read_entries(const fs::path& file) {
  std::vector<ProjectEntry> entries;
  report_for(file, [&] { entries = ProjectReader(file).entries(); });
  return entries;
}

ProjectEntry read_shared_keys(const fs::path& file) {
  ProjectEntry entry;
  report_for(file, [&] { entry = ProjectReader(file).shared_keys(); });
  return entry;
}

bool has_models(const fs::path& file) { return ProjectReader(file).has_models(); }

bool is_toml(std::string_view text) {
  try {
    std::ignore = toml::parse(text);
    return true;
  } catch (const toml::parse_error&) {
    return false;
  }
}

}  // namespace onnx2expr::importer

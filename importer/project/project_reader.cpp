#include <set>
#include <span>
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

constexpr std::uintmax_t max_project_bytes = std::uintmax_t{16} << 20U;
constexpr std::size_t max_key_levels = 32;

nlohmann::json json_of(const toml::node& node) {
  std::ostringstream text;
  text << toml::json_formatter(node);
  return nlohmann::json::parse(text.view());
}

std::int64_t line_of(const toml::key& key) { return key.source().begin.line; }

std::string text_of_project(const fs::path& file) {
  if (!fs::is_regular_file(file))
    throw invalid("there is no such file").with_hint("'onnx2expr inspect MODEL --init' writes one");
  if (fs::file_size(file) > max_project_bytes) {
    throw invalid("the file is past the limit of {} bytes for a project", max_project_bytes)
        .with_hint("move long rows and constants into files, as in bind.X = \"@FILE\"");
  }
  return read_file(file);
}

/// The parser bounds the nesting of values, but not that of dotted keys, and recurses over both.
void check_nesting(std::string_view text) {
  for (std::int64_t line = 1; !text.empty(); ++line) {
    const std::string_view whole = expr::trimmed(take_line(text));
    // The dots of one key have nothing but names between them.
    std::size_t dots = 0;
    char quote = 0;
    for (std::size_t i = 0; i < whole.size() && (quote != 0 || whole[i] != '#'); ++i) {
      const char c = whole[i];
      if (quote != 0) {
        i += quote == '"' && c == '\\' ? 1 : 0;
        quote = c == quote ? '\0' : quote;
      } else if (c == '"' || c == '\'') {
        quote = c;
      } else if (c == ',') {
        dots = 0;
      } else if (c == '.' && ++dots >= max_key_levels) {
        throw invalid("a key nests past the limit of {} levels", max_key_levels)
            .with_hint("put a name that has dots in quotes, as in bind.\"a.b\"")
            .at_line(line);
      }
    }
  }
}

/// The lines from a table's header to the end of its last value.
std::pair<std::size_t, std::size_t> lines_of(const toml::node& node) {
  std::pair<std::size_t, std::size_t> lines(node.source().begin.line, node.source().end.line);
  if (!node.is_table() || node.as_table()->is_inline()) return lines;
  lines.second = lines.first;
  for (const auto& [key, value] : *node.as_table())
    lines.second = std::max(lines.second, lines_of(value).second);
  return lines;
}

class ProjectReader {
 public:
  explicit ProjectReader(const fs::path& file) : ProjectReader(file, text_of_project(file)) {}

  ProjectReader(const fs::path& file, const std::string& text) : folder_(file.parent_path()) {
    check_nesting(text);
    try {
      root_ = toml::parse(text);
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

  /// From 1, with both ends included.
  std::vector<std::pair<std::size_t, std::size_t>> lines_of_models(
      const std::function<bool(const Request&)>& is_wanted) const {
    std::vector<std::pair<std::size_t, std::size_t>> found;
    const toml::array* models = root_["model"].as_array();
    for (std::size_t i = 0; models != nullptr && models->is_array_of_tables() && i < models->size();
         ++i) {
      const toml::table& model = *(*models)[i].as_table();
      ProjectEntry entry;
      for (const toml::table* table : {&root_, &model}) {
        for (const char* key : {"file", "name", "package", "schema", "format"}) {
          if (const auto own = table->find(key); own != table->end())
            read_key(own->first, own->second, entry);
        }
      }
      if (!is_wanted(entry.request)) continue;
      if (model.is_inline()) {
        throw wrong_usage("only a [[model]] can be taken out, but this one is in a list")
            .with_hint("delete it by hand, and run the command again")
            .at_line(model.source().begin.line);
      }
      found.push_back(lines_of(model));
    }
    return found;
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

std::string text_without(const fs::path& file, const std::string& text,
                         const std::function<bool(const Request&)>& goes) {
  std::vector<std::pair<std::size_t, std::size_t>> spans;
  report_for(file, [&] { spans = ProjectReader(file, text).lines_of_models(goes); });
  std::vector<std::string_view> lines = {""};
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(lines.back().size()))
    lines.push_back(rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1));
  bool cuts_last_line = false;
  for (const auto& [first, last] : spans) {
    cuts_last_line |= !lines.at(last).ends_with('\n');
    if (expr::trimmed(lines[first - 1]).empty()) lines[first - 1] = {};
    for (std::string_view& line : std::span(lines).subspan(first, last - first + 1))
      line = expr::trimmed(line).starts_with('#') ? line : "";
  }
  std::string kept;
  for (const std::string_view line : lines) kept += line;
  // A file that had no line end at its end gets none.
  if (cuts_last_line && kept.ends_with('\n'))
    kept.resize(kept.size() - (kept.ends_with("\r\n") ? 2 : 1));
  return kept;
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

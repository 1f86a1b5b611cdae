#include "apps/cli/project.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "expr/base/text.h"

namespace onnx2expr::cli {
namespace {

namespace fs = std::filesystem;

std::string json_of(const toml::node& node) {
  std::ostringstream text;
  text << toml::json_formatter(node);
  return text.str();
}

std::string plain_text(const toml::node& node) {
  return node.is_string() ? node.as_string()->get() : json_of(node);
}

/// The part after `KEY=` in the option `flag`.
std::string pair_value(std::string_view flag, const toml::node& node) {
  if (flag == "const") return plain_text(node).ends_with(".pb") ? plain_text(node) : json_of(node);
  if (!node.is_array()) return plain_text(node);
  std::vector<std::string> items;
  for (const toml::node& item : *node.as_array()) items.push_back(plain_text(item));
  return flag == "shape" ? fmt::format("{}", fmt::join(items, "x"))
                         : fmt::format("[{}]", fmt::join(items, ", "));
}

void append_option(std::string_view key, const toml::node& node,
                   std::vector<std::string>& arguments) {
  const std::string flag = "--" + std::string(key);
  const auto append = [&](const std::string& value) {
    // After a bare equals sign, the next key would be taken for the value.
    arguments.push_back(value.empty() ? flag : flag + '=' + value);
    if (value.empty()) arguments.emplace_back();
  };
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, value] : *table)
      append(std::string(name.str()) + '=' + pair_value(key, value));
  } else if (const toml::array* array = node.as_array()) {
    for (const toml::node& item : *array) append(plain_text(item));
  } else if (!node.is_boolean()) {
    append(plain_text(node));
  } else if (node.as_boolean()->get()) {
    arguments.push_back(flag);
  }
}

void rebase(Job& job, const fs::path& folder) {
  job.model = (folder / job.model).string();
  for (fs::path* path :
       {&job.destination.root, &job.verification.data, &job.verification.reference}) {
    if (!path->empty()) *path = folder / *path;
  }
  for (auto& [input, source] : job.options.bindings) {
    if (source.starts_with('@')) source = '@' + (folder / source.substr(1)).string();
  }
  for (auto& [input, file] : job.options.vocabularies) file = (folder / file).string();
  for (auto& [input, value] : job.options.constants) {
    if (value.ends_with(".pb")) value = (folder / value).string();
  }
}

bool names_an_input(std::string_view flag) {
  return flag == "bind" || flag == "const" || flag == "shape" || flag == "dim" ||
         flag == "vocabulary";
}

class ProjectReader {
 public:
  explicit ProjectReader(fs::path file) : file_(std::move(file)), keys_(job_keys()) {}

  std::vector<Job> read() {
    if (!fs::is_regular_file(file_)) {
      throw Error(Fault::invalid, file_.string(), "there is no such file",
                  "'onnx2expr inspect MODEL --init' writes one");
    }
    toml::table root;
    try {
      root = toml::parse_file(file_.string());
    } catch (const toml::parse_error& error) {
      throw at(error.source(), Fault::invalid, std::string(error.description()));
    }
    if (root["format-version"].value_or(project_format_version) != project_format_version) {
      throw Error(Fault::invalid, file_.string(), "the file is for a later version of onnx2expr");
    }
    root.erase("format-version");
    check_keys(root, "model");
    const toml::array* models = root["model"].as_array();
    if (models == nullptr || !models->is_array_of_tables()) {
      throw Error(Fault::usage, file_.string(), "the project has no models",
                  "start each with [[model]]");
    }
    std::vector<Job> jobs;
    for (const toml::node& model : *models) jobs.push_back(read_model(root, *model.as_table()));
    for (const auto& [flag, entries] : root) {
      if (!entries.is_table() || !(names_an_input(flag) || flag == "default") || has_unread_model_)
        continue;
      for (const auto& [name, value] : *entries.as_table()) {
        if (fitted_.contains({std::string(flag), std::string(name)})) continue;
        throw at(name.source(), Fault::usage,
                 fmt::format("{}: no model has '{}'", flag.str(), name.str()),
                 "'onnx2expr inspect MODEL' lists the inputs");
      }
    }
    return jobs;
  }

 private:
  Error at(const toml::source_region& region, Fault fault, const std::string& message,
           std::string hint = {}) const {
    return {fault, file_.string(), fmt::format("line {}: {}", region.begin.line, message),
            std::move(hint)};
  }

  void check_keys(const toml::table& table, const std::string& also) const {
    std::vector<std::string> valid = keys_;
    if (!also.empty()) valid.push_back(also);
    for (const auto& [key, value] : table) {
      if (std::ranges::count(valid, key.str()) > 0) continue;
      throw at(key.source(), Fault::usage, fmt::format("the key '{}' is not known", key.str()),
               fmt::format("did you mean '{}'?", expr::nearest_names(key.str(), valid, 1)[0]));
    }
  }

  /// Nothing if the model cannot be read, which converting it will report.
  std::optional<InputNames> inputs_of(const toml::table& model) {
    try {
      return input_names(file_.parent_path() / model["file"].value_or(""));
    } catch (const Error&) {
      has_unread_model_ = true;
      return std::nullopt;
    }
  }

  /// An entry such as `bind.x` goes to each model that has that input and says nothing else of it.
  void inherit_entries(const std::string& flag, const toml::table& entries, const toml::table& own,
                       const std::optional<InputNames>& names, toml::table& model) {
    if (!model.contains(flag)) model.insert(flag, toml::table());
    for (const auto& [name, value] : entries) {
      const std::string key(name.str());
      if (names_an_input(flag) &&
          !(names && (flag == "dim" ? names->symbols : names->inputs).contains(key)))
        continue;
      if (flag != "default") fitted_.emplace(flag, key);
      const bool is_replaced =
          (flag == "bind" && own["const"][key]) || (flag == "const" && own["bind"][key]);
      if (!is_replaced && model[flag].is_table()) model[flag].as_table()->insert(key, value);
    }
  }

  /// Keys outside any model apply to each model that does not have its own.
  Job read_model(const toml::table& shared, const toml::table& model) {
    check_keys(model, "");
    toml::table merged = model;
    bool needs_inputs = false;
    for (const auto& [key, value] : shared) {
      needs_inputs |= value.is_table() && names_an_input(key);
      if (key != "model" && !value.is_table()) merged.insert(key, value);
    }
    const std::optional<InputNames> names = needs_inputs ? inputs_of(merged) : std::nullopt;
    for (const auto& [key, value] : shared) {
      if (value.is_table())
        inherit_entries(std::string(key.str()), *value.as_table(), model, names, merged);
    }
    std::vector<std::string> arguments;
    for (const auto& [key, value] : merged) append_option(key, value, arguments);
    try {
      Job job = parse_job(std::move(arguments));
      if (job.destination.root.empty()) throw Error(Fault::usage, "", "the model has no 'package'");
      rebase(job, file_.parent_path());
      std::erase_if(job.options.defaults, [&](const auto& entry) {
        if (!shared["default"][entry.first] || model["default"][entry.first]) return false;
        const bool is_read = may_read(Source(job.model), job.options, entry.first);
        if (is_read) fitted_.emplace("default", entry.first);
        return !is_read;
      });
      return job;
    } catch (const Error& error) {
      throw at(model.source(), error.fault(), error.what());
    }
  }

  fs::path file_;
  std::vector<std::string> keys_;
  /// The entries outside any model that some model has taken.
  std::set<std::pair<std::string, std::string>> fitted_;
  bool has_unread_model_ = false;
};

}  // namespace

std::string toml_string(const std::string& text) { return json_of(toml::value<std::string>(text)); }

std::vector<Job> read_project(const fs::path& file) { return ProjectReader(file).read(); }

}  // namespace onnx2expr::cli

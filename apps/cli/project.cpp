#include "apps/cli/project.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "expr/base/text.h"
#include "expr/syntax/names.h"

namespace onnx2expr::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t format_version = 1;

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
  const auto append = [&](const std::string& value) { arguments.push_back(flag + '=' + value); };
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
  for (auto& [input, value] : job.options.constants) {
    if (value.ends_with(".pb")) value = (folder / value).string();
  }
}

class ProjectReader {
 public:
  explicit ProjectReader(fs::path file) : file_(std::move(file)), keys_(job_keys()) {}

  std::vector<Job> read() const {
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
    if (root["format-version"].value_or(format_version) != format_version) {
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

  /// Keys outside any model apply to each model that does not have its own.
  Job read_model(const toml::table& shared, const toml::table& model) const {
    check_keys(model, "");
    std::vector<std::string> arguments;
    for (const auto& [key, value] : shared) {
      if (key != "model" && !model.contains(key)) append_option(key, value, arguments);
    }
    for (const auto& [key, value] : model) append_option(key, value, arguments);
    try {
      Job job = parse_job(std::move(arguments));
      if (job.destination.root.empty()) throw Error(Fault::usage, "", "the model has no 'package'");
      rebase(job, file_.parent_path());
      return job;
    } catch (const Error& error) {
      throw at(model.source(), error.fault(), error.what());
    }
  }

  fs::path file_;
  std::vector<std::string> keys_;
};

std::string toml_string(const std::string& text) { return json_of(toml::value<std::string>(text)); }

}  // namespace

std::vector<Job> read_project(const fs::path& file) { return ProjectReader(file).read(); }

void write_starter_project(const fs::path& file, const Job& job, const Inspection& inspection) {
  if (fs::exists(file))
    throw Error(Fault::output, file.string(), "the file exists", "add a [[model]] to it by hand");
  const Options& options = job.options;
  const Destination& destination = job.destination;
  std::string text =
      fmt::format("format-version = {}\n\n[[model]]\nfile = {}\npackage = {}\nschema = {}\n",
                  format_version, toml_string(job.model),
                  toml_string(destination.root.empty() ? "app" : destination.root.string()),
                  toml_string(destination.schema.empty() ? "doc" : destination.schema));
  if (!options.name.empty()) text += fmt::format("name = {}\n", toml_string(options.name));
  for (const auto& [symbol, size] : options.dims)
    text += fmt::format("dim.{} = {}\n", toml_string(symbol), size);
  for (const Inspection::Input& input : inspection.inputs) {
    for (const std::string& symbol : input.open_sizes) {
      const std::string line = symbol.empty()
                                   ? fmt::format("# shape.{} = [1, N]\n", toml_string(input.name))
                                   : fmt::format("# dim.{} = N\n", toml_string(symbol));
      if (text.find(line) == std::string::npos) text += line;
    }
    const auto bound = options.bindings.find(input.name);
    text += bound != options.bindings.end()
                ? fmt::format("bind.{} = {}\n", toml_string(input.name), toml_string(bound->second))
                : fmt::format("# bind.{} = \"attribute({})\"\n", toml_string(input.name),
                              expr::to_identifier(input.name, "input"));
  }
  std::ofstream out(file);
  if (!(out << text << std::flush))
    throw Error(Fault::output, file.string(), "cannot write the file");
}

}  // namespace onnx2expr::cli

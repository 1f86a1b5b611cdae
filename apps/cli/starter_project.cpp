#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/project.h"
#include "expr/syntax/names.h"

namespace onnx2expr::cli {
namespace {

/// A number stays one, which reads better.
std::string value_of(const std::string& text) {
  constexpr std::size_t max_digits = 18;
  const bool is_number = !text.empty() && text.size() <= max_digits && text[0] != '0' &&
                         text.find_first_not_of("0123456789") == std::string::npos;
  return is_number ? text : toml_string(text);
}

std::string toml_of(const GivenOption& option) {
  using Form = GivenOption::Form;
  if (option.form == Form::flag) return option.key + " = true\n";
  if (option.form == Form::value)
    return fmt::format("{} = {}\n", option.key, value_of(option.values.back()));
  std::vector<std::string> items;
  // A constant is JSON, which is not always TOML, so it keeps the form that it has as an option.
  if (option.form == Form::list || option.key == "const") {
    std::ranges::transform(option.values, std::back_inserter(items), toml_string);
    return fmt::format("{} = [{}]\n", option.key, fmt::join(items, ", "));
  }
  std::string lines;
  for (const std::string& pair : option.values) {
    const std::size_t equals = pair.find('=');
    lines += fmt::format("{}.{} = {}\n", option.key, toml_string(pair.substr(0, equals)),
                         value_of(pair.substr(equals + 1)));
  }
  return lines;
}

}  // namespace

void write_starter_project(const std::filesystem::path& file, const Invocation& invocation,
                           const Inspection& inspection) {
  if (std::filesystem::exists(file))
    throw Error(Fault::output, file.string(), "the file exists", "add a [[model]] to it by hand");
  const Job& job = invocation.job;
  std::string text = fmt::format("format-version = {}\n\n[[model]]\nfile = {}\n",
                                 project_format_version, toml_string(job.model));
  if (job.destination.root.empty()) text += "package = \"app\"\n";
  if (job.destination.schema.empty()) text += "schema = \"doc\"\n";
  for (const GivenOption& option : invocation.given) text += toml_of(option);
  for (const Inspection::Input& input : inspection.inputs) {
    for (const std::string& symbol : input.open_sizes) {
      const std::string line = symbol.empty()
                                   ? fmt::format("# shape.{} = [1, N]\n", toml_string(input.name))
                                   : fmt::format("# dim.{} = N\n", toml_string(symbol));
      if (text.find(line) == std::string::npos) text += line;
    }
    if (job.options.bindings.contains(input.name) || job.options.constants.contains(input.name))
      continue;
    text += fmt::format("# bind.{} = \"attribute({})\"\n", toml_string(input.name),
                        expr::to_identifier(input.name, "input"));
  }
  std::ofstream out(file);
  if (!(out << text << std::flush))
    throw Error(Fault::output, file.string(), "cannot write the file");
}

}  // namespace onnx2expr::cli

#include "importer/report/starter_project.h"

#include <fstream>

#include "importer/project/project_file.h"

namespace onnx2expr::importer {
namespace {

/// Keys that the user may want to set, as comments.
std::string suggestions(const Options& options, const Inspection& inspection) {
  std::string text;
  for (const Inspection::Input& input : inspection.inputs) {
    for (const std::string& symbol : input.open_sizes) {
      const std::string line = symbol.empty()
                                   ? fmt::format("# shape.{} = [1, N]\n", toml_string(input.name))
                                   : fmt::format("# dim.{} = N\n", toml_string(symbol));
      if (text.find(line) == std::string::npos) text += line;
    }
    if (!input.source.empty() && !options.bindings.contains(input.name))
      text += fmt::format("# bind.{} = {}\n", toml_string(input.name), toml_string(input.source));
  }
  return text;
}

}  // namespace

Request starter_request(Request request) {
  if (request.model.bytes)
    throw wrong_usage("a project cannot name standard input").with_hint("name the model's file");
  if (request.destination.root.empty() && std::filesystem::is_directory(default_package))
    request.destination.root = default_package;
  return request;
}

void write_starter_project(const std::filesystem::path& file, Request request,
                           const Inspection& inspection) {
  if (std::filesystem::exists(file))
    throw Error(Fault::output, file.string(), "the file exists", "add a [[model]] to it by hand");
  if (request.destination.root.empty()) request.destination.root = default_package;
  const std::string text =
      project_opening() + entry_text(request, file) + suggestions(request.options, inspection);
  std::ofstream out(file);
  if (!(out << text << std::flush))
    throw Error(Fault::output, file.string(), "cannot write the file");
}

}  // namespace onnx2expr::importer

#include "importer/report/starter_project.h"

#include <fstream>

#include "expr/syntax/names.h"
#include "importer/project/project_file.h"

namespace onnx2expr::importer {

void write_starter_project(const std::filesystem::path& file, Request request,
                           const Inspection& inspection) {
  if (std::filesystem::exists(file))
    throw Error(Fault::output, file.string(), "the file exists", "add a [[model]] to it by hand");
  if (request.destination.root.empty()) request.destination.root = "app";
  std::string text = project_opening() + entry_text(request, file);
  for (const Inspection::Input& input : inspection.inputs) {
    for (const std::string& symbol : input.open_sizes) {
      const std::string line = symbol.empty()
                                   ? fmt::format("# shape.{} = [1, N]\n", toml_string(input.name))
                                   : fmt::format("# dim.{} = N\n", toml_string(symbol));
      if (text.find(line) == std::string::npos) text += line;
    }
    if (request.options.bindings.contains(input.name) ||
        request.options.constants.contains(input.name))
      continue;
    text += fmt::format("# bind.{} = \"attribute({})\"\n", toml_string(input.name),
                        expr::to_identifier(input.name, "input"));
  }
  std::ofstream out(file);
  if (!(out << text << std::flush))
    throw Error(Fault::output, file.string(), "cannot write the file");
}

}  // namespace onnx2expr::importer

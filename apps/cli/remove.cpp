#include <iostream>

#include "apps/cli/commands.h"
#include "expr/base/text.h"
#include "expr/emit/header.h"

namespace onnx2expr::cli {

int run_remove(const Invocation& invocation, Reporter& reporter) {
  const Destination& destination = invocation.request.destination;
  const Removal removal = remove_model(invocation.removed_model, destination);
  reporter.report(package_root(destination.root).string(), removal.remarks);
  Json json = {{"format_version", 1}, {"edited", Json::array()}, {"deleted", Json::array()}};
  std::string text;
  int constants = 0;
  for (const auto& [verb, files] :
       {std::pair("edited", removal.edited), std::pair("deleted", removal.deleted)}) {
    for (const std::filesystem::path& file : files) {
      json[verb].push_back(file.string());
      if (file.extension() == ".json" || file.extension() == ".tbf")
        ++constants;
      else
        text += fmt::format("{} {}\n", verb, expr::on_one_line(file.string()));
    }
  }
  if (constants > 0)
    text += fmt::format("deleted {} file{} of constants\n", constants, constants == 1 ? "" : "s");
  json["text"] = text +=
      fmt::format("next: vespa deploy {}\n", expr::shell_word(destination.root.string()));
  if (invocation.report == Report::json)
    std::cout << to_text(json, 2) << '\n';
  else if (!invocation.quiet)
    std::cout << text;
  return 0;
}

}  // namespace onnx2expr::cli

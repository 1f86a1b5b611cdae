#include "tests/support/shell.h"

#include <system_error>

#include <fmt/format.h>
#include <reproc++/run.hpp>

namespace onnx2expr::test {

Finished shell(const std::string& command, const fs::path& folder, std::chrono::seconds timeout) {
  const TemporaryFolder scratch;
  const fs::path script = scratch.write(
      "script", fmt::format("PATH='{}':$PATH\nCORPUS='{}'\n{}\n", build_folder.string(),
                            (testdata / "corpus").string(), command));
  reproc::options options;
  options.working_directory = folder.c_str();
  options.redirect.in.type = reproc::redirect::discard;
  options.redirect.err.type = reproc::redirect::pipe;
  options.deadline = timeout;
  // timeout(1) passes the signal on to all that the script has started.
  const std::vector<std::string> arguments = {"timeout", "0", "bash", script.string()};
  Finished finished;
  const auto [status, error] = reproc::run(arguments, options, reproc::sink::string(finished.out),
                                           reproc::sink::string(finished.err));
  if (error) throw std::system_error(error, command);
  finished.status = status;
  return finished;
}

}  // namespace onnx2expr::test

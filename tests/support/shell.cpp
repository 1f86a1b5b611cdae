#include "tests/support/shell.h"

#include <sys/wait.h>

#include <cstdlib>

#include <fmt/format.h>

#include "expr/base/files.h"

namespace onnx2expr::test {

Finished shell(const std::string& command, const fs::path& folder) {
  const TemporaryFolder scratch;
  scratch.write("script",
                fmt::format("cd '{}'\nPATH='{}':$PATH\nCORPUS='{}'\n{}\n", folder.string(),
                            build_folder.string(), (testdata / "corpus").string(), command));
  const std::string line =
      fmt::format("bash '{0}/script' >'{0}/out' 2>'{0}/err' </dev/null", scratch.path().string());
  const int status =
      std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe,bugprone-command-processor)
  return {WEXITSTATUS(status), read_file(scratch.path() / "out"),
          read_file(scratch.path() / "err")};
}

}  // namespace onnx2expr::test

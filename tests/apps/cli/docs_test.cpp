#include "expr/base/files.h"
#include "tests/support/models.h"
#include "tests/support/shell.h"

namespace onnx2expr::test {

TEST_CASE("The list of operators is current") {
  INFO("renew it with: ./dev run ops > docs/operators.md");
  CHECK(shell("onnx2expr ops").out == read_file(source_folder / "docs/operators.md"));
}

TEST_CASE("The commands in the manual print what it shows") {
  std::vector<fs::path> pages(fs::directory_iterator(source_folder / "docs"), {});
  pages.push_back(source_folder / "README.md");
  int commands = 0;
  for (const fs::path& page : pages) {
    if (page.extension() != ".md") continue;
    const std::string text = read_file(page);
    // Each page's commands change the examples that they run in.
    const TemporaryFolder copy;
    const fs::path& folder = copy.path();
    fs::copy(source_folder / "docs/examples/start", folder, fs::copy_options::recursive);
    // A command follows "$ ", and its output runs to the next command or the end of the block.
    for (std::size_t at = text.find("\n$ "); at != std::string::npos;
         at = text.find("\n$ ", at + 1)) {
      const std::size_t line_end = text.find('\n', at + 1);
      const std::size_t end = std::min(text.find("\n$ ", line_end), text.find("\n```", line_end));
      const std::string command = text.substr(at + 3, line_end - at - 3);
      CAPTURE(page, command);
      CHECK(shell("{ " + command + "; } 2>&1", folder).out ==
            text.substr(line_end + 1, end - line_end));
      ++commands;
    }
  }
  CHECK(commands >= 25);
}

}  // namespace onnx2expr::test

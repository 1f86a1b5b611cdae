#include <regex>

#include "expr/base/files.h"
#include "tests/support/models.h"
#include "tests/support/process.h"

namespace onnx2expr::test {
namespace {

/// Each may include only those before it, so no cycle is possible.
const std::vector<std::string> folders_in_order = {
    "expr/base",       "expr/values",       "expr/ir",          "expr/syntax",
    "expr/eval",       "expr/mapped",       "expr/cost",        "expr/forests",
    "expr/optimize",   "expr/emit",         "expr/precompute",  "expr/application",
    "importer/data",   "importer/boosters", "importer/onnx",    "importer/builder",
    "importer/graph",  "importer/trees",    "importer/ops",     "importer/request",
    "importer/bind",   "importer/compile",  "importer/rows",    "importer/verify",
    "importer/feed",   "importer/package",  "importer/project", "importer/migrate",
    "importer/report", "importer/include",  "apps/cli"};

auto layer_of(const fs::path& file) {
  return std::ranges::find(folders_in_order, file.parent_path().generic_string()) -
         folders_in_order.begin();
}

void check_includes(const fs::path& file) {
  CAPTURE(file);
  REQUIRE(layer_of(file) < std::ssize(folders_in_order));
  static const std::regex include(R"(#include (["<])([^">]+))");
  const std::string text = read_file(source_folder / file);
  for (std::sregex_iterator found(text.begin(), text.end(), include), end; found != end; ++found) {
    const std::string header =
        (*found)[2] == "onnx2expr.h" ? "importer/include/onnx2expr.h" : (*found)[2].str();
    CAPTURE(header);
    if ((*found)[1] == "\"") CHECK(layer_of(header) <= layer_of(file));
    if (header.starts_with("onnx/") || header.starts_with("google/") ||
        header.ends_with("/proto.h"))
      CHECK(file.parent_path() == "importer/onnx");
  }
}

}  // namespace

TEST_CASE("Each folder includes only those below it, and only the loader knows protobuf") {
  int files = 0;
  for (const char* top : {"expr", "importer", "apps"}) {
    for (const fs::path& file : fs::recursive_directory_iterator(source_folder / top)) {
      if (file.extension() != ".h" && file.extension() != ".cpp") continue;
      check_includes(file.lexically_relative(source_folder));
      ++files;
    }
  }
  CHECK(files > 200);
}

}  // namespace onnx2expr::test

#pragma once

#include <fstream>

#include "apps/cli/reporter.h"

namespace onnx2expr::cli {

/// The file of `--report`, if there is one. Its functions throw Error.
class PageFile {
 public:
  /// It may not be one of the files that the command reads.
  PageFile(std::filesystem::path path, const std::vector<std::filesystem::path>& inputs)
      : path_(std::move(path)) {
    std::error_code ignored;
    for (const std::filesystem::path& input : inputs) {
      if (std::filesystem::equivalent(path_, input, ignored))
        throw Error(Fault::usage, path_.string(), "--report would overwrite a file that is read",
                    "name another, such as report.html");
    }
  }

  void write(const auto& result, Reporter& reporter) const {
    if (path_.empty()) return;
    std::ofstream out(path_);
    write_page(out, result);
    if (!out.flush())
      throw Error(Fault::output, path_.string(), "cannot write the report",
                  "check that its folder exists, and that you may write there");
    reporter.progress("wrote " + path_.string());
  }

 private:
  std::filesystem::path path_;
};

}  // namespace onnx2expr::cli

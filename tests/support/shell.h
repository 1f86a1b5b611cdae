#pragma once

#include <string>

#include "tests/support/process.h"

namespace onnx2expr::test {

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a line of bash in `folder`, with the program first on the path.
Finished shell(const std::string& command, const fs::path& folder = source_folder);

}  // namespace onnx2expr::test

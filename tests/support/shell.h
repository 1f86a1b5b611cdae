#pragma once

#include <string>

#include "tests/support/process.h"

namespace onnx2expr::test {

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a line of bash in `folder`, with the program first on the path. Throws if it
/// takes too long.
Finished shell(const std::string& command, const fs::path& folder = source_folder,
               std::chrono::seconds timeout = patience);

}  // namespace onnx2expr::test

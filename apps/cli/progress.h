#pragma once

#include <mutex>
#include <thread>

#include "apps/cli/reporter.h"

namespace onnx2expr::cli {

/// While it lives, a terminal shows the stage and the age of a conversion that takes long.
class Progress {
 public:
  Progress(std::string file, Reporter& reporter);

  void turn_to(std::string_view stage);
  /// The same options, which tell their stages to this.
  Options watching(Options options);

 private:
  void show_until(const std::stop_token& stop);

  std::string file_;
  Reporter& reporter_;
  std::mutex mutex_;
  std::string stage_ = "reading";
  std::jthread thread_;
};

}  // namespace onnx2expr::cli

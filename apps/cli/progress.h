#pragma once

#include <mutex>
#include <thread>

#include "apps/cli/reporter.h"

namespace onnx2expr::cli {

/// While it lives, a terminal shows the stage and the age of work on a model that takes long.
class Progress {
 public:
  /// Sets the callbacks of the request, which must not be called after this has ended.
  Progress(Request& request, Reporter& reporter);

 private:
  void turn_to(std::string_view stage);
  void show_until(const std::stop_token& stop);

  std::string file_;
  Reporter& reporter_;
  std::mutex mutex_;
  std::string stage_ = "reading";
  std::jthread thread_;
};

}  // namespace onnx2expr::cli

#include "apps/cli/progress.h"

#include <condition_variable>

#include <fmt/format.h>

namespace onnx2expr::cli {

Progress::Progress(std::string file, Reporter& reporter)
    : file_(std::move(file)), reporter_(reporter) {
  if (reporter.shows_progress())
    thread_ = std::jthread([this](const std::stop_token& stop) { show_until(stop); });
}

void Progress::turn_to(std::string_view stage) {
  const std::scoped_lock lock(mutex_);
  stage_ = stage;
}

Options Progress::watching(Options options) {
  options.progress = [this](std::string_view stage) { turn_to(stage); };
  return options;
}

void Progress::show_until(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  const auto start = std::chrono::steady_clock::now();
  while (!timer.wait_for(lock, stop, 250ms, [&] { return stop.stop_requested(); })) {
    const std::chrono::duration<double> age = std::chrono::steady_clock::now() - start;
    // A line that wraps could not be replaced.
    reporter_.status(fmt::format("{:.50}: {}, {:.1f} s",
                                 std::filesystem::path(file_).filename().string(), stage_,
                                 age.count()));
  }
  reporter_.status("");
}

}  // namespace onnx2expr::cli

#include "apps/cli/progress.h"

#include <condition_variable>

#include <fmt/format.h>

#include "expr/base/text.h"

namespace onnx2expr::cli {

Progress::Progress(Request& request, Reporter& reporter)
    : file_(expr::on_one_line(request.model.file.filename().string())), reporter_(reporter) {
  if (!reporter.shows_progress()) return;
  request.options.progress = [this](std::string_view stage) { turn_to(stage); };
  request.verification.progress = [this](std::int64_t rows) {
    turn_to(fmt::format("{} rows verified", rows));
  };
  thread_ = std::jthread([this](const std::stop_token& stop) { show_until(stop); });
}

void Progress::turn_to(std::string_view stage) {
  const std::scoped_lock lock(mutex_);
  stage_ = stage;
}

void Progress::show_until(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  const auto start = std::chrono::steady_clock::now();
  while (!timer.wait_for(lock, stop, 250ms, [&] { return stop.stop_requested(); })) {
    const std::chrono::duration<double> age = std::chrono::steady_clock::now() - start;
    // A line that wraps could not be replaced.
    reporter_.status(fmt::format("{:.50}: {}, {:.1f} s", file_, stage_, age.count()));
  }
  reporter_.status("");
}

}  // namespace onnx2expr::cli

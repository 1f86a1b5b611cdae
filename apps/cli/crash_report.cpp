#include "apps/cli/crash_report.h"

#include <unistd.h>

#include <csignal>
#include <new>

namespace onnx2expr::cli {
namespace {

thread_local const CrashReport* active = nullptr;

}  // namespace

CrashReport::CrashReport(const std::string& model, const Reporter& reporter)
    : division_text_(reporter.text_of(
          {Fault::invalid, model,
           "ONNX Runtime crashed, because a row makes the model divide an integer by zero",
           "give rows that do not with --data"})),
      crash_text_(reporter.text_of(
          {Fault::invalid, model,
           "verification crashed, as ONNX Runtime does on some invalid models",
           "give expected outputs with --data; if it still crashes, please report it"})) {
  active = this;
  for (const int signal : {SIGFPE, SIGSEGV, SIGBUS, SIGABRT}) std::signal(signal, on_signal);
}

void end_without_memory_with(const Reporter& reporter) {
  // It is made now, since there will be no memory for it then.
  static std::string text;
  text = reporter.text_of(out_of_memory());
  std::set_new_handler([] {
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
    ::_exit(static_cast<int>(Fault::invalid));
  });
}

CrashReport::~CrashReport() { active = nullptr; }

void CrashReport::on_signal(int signal) {
  if (active == nullptr) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  // Our own code never divides by a number from a row, except as a double.
  const std::string& text = signal == SIGFPE ? active->division_text_ : active->crash_text_;
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
  ::_exit(static_cast<int>(Fault::invalid));
}

}  // namespace onnx2expr::cli

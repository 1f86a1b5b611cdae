#pragma once

#include <string>

#include "apps/cli/reporter.h"

namespace onnx2expr::cli {

/// While it lives, a crash on this thread ends the process with an error that names the model.
/// ONNX Runtime crashes when it divides an integer by zero, and on some models that it fails to
/// check.
class CrashReport {
 public:
  CrashReport(const std::string& model, const Reporter& reporter);
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;
  ~CrashReport();

 private:
  static void on_signal(int signal);

  // Written out beforehand, since a signal handler may not allocate.
  std::string division_text_;
  std::string crash_text_;
};

/// From now on, the process ends with a message and status 4 if it is refused memory.
void end_without_memory_with(const Reporter& reporter);

}  // namespace onnx2expr::cli

#pragma once

#include <mutex>
#include <string>

#include "apps/cli/arguments.h"

namespace onnx2expr::cli {

/// Writes everything that is not a result to standard error. Any thread may call it.
class Reporter {
 public:
  Reporter(DiagnosticStyle style, bool quiet);

  /// Returns the exit status.
  int fail(const Error& error);
  void report(const std::string& file, const Diagnostic& diagnostic);
  void report(const std::string& file, const std::vector<Diagnostic>& diagnostics);
  /// Shown only on a terminal.
  void progress(const std::string& line);

 private:
  void write(Severity severity, const std::string& text);
  void write_line(const std::string& line);

  DiagnosticStyle style_;
  bool quiet_;
  bool is_terminal_;
  bool use_colour_;
  std::mutex mutex_;
};

/// Whether a check or a verification found a difference.
constexpr int found_difference = 1;

}  // namespace onnx2expr::cli

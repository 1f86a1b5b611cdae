#pragma once

#include <chrono>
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
  /// The same, but whatever is written next takes its place.
  void status(const std::string& line);
  bool shows_progress() const { return is_terminal_ && !quiet_ && style_ == DiagnosticStyle::text; }
  /// What `fail` writes.
  std::string text_of(const Error& error) const;

 private:
  std::string text_of(const std::string& file, const Diagnostic& diagnostic) const;
  std::string labelled(Severity severity, const std::string& message) const;

  void write(const std::string& text);

  DiagnosticStyle style_;
  bool quiet_;
  bool is_terminal_;
  bool use_colour_;
  bool has_status_ = false;
  std::mutex mutex_;
};

/// Tells when it is time to show progress again.
class Interval {
 public:
  bool operator()() {
    constexpr std::chrono::milliseconds length(200);
    const bool is_over = Clock::now() - start_ >= length;
    if (is_over) start_ = Clock::now();
    return is_over;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace onnx2expr::cli

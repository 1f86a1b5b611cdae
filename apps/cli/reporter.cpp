#include "apps/cli/reporter.h"

#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include <fmt/format.h>

#include "apps/cli/json_text.h"

namespace onnx2expr::cli {
namespace {

bool colour_is_welcome() {
  const char* refusal = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe)
  return refusal == nullptr || *refusal == '\0';
}

/// As GitHub's workflow commands need it. A property may not hold their separators either.
std::string escaped(std::string_view text, std::string_view also = "") {
  std::string result;
  for (const char c : text) {
    const bool is_special =
        c == '%' || c == '\r' || c == '\n' || also.find(c) != std::string_view::npos;
    result += is_special ? fmt::format("%{:02X}", c) : std::string(1, c);
  }
  return result;
}

}  // namespace

Reporter::Reporter(DiagnosticStyle style, bool quiet)
    : style_(style),
      quiet_(quiet),
      is_terminal_(::isatty(STDERR_FILENO) == 1),
      use_colour_(is_terminal_ && colour_is_welcome()) {}

int Reporter::fail(const Error& error) {
  if (style_ == DiagnosticStyle::text)
    write(Severity::error, error.what());
  else
    report(error.file(), error.diagnostics());
  return static_cast<int>(error.fault());
}

void Reporter::report(const std::string& file, const Diagnostic& diagnostic) {
  if (quiet_ && diagnostic.severity != Severity::error) return;
  if (style_ == DiagnosticStyle::text) {
    write(diagnostic.severity, (file.empty() ? "" : file + ": ") + diagnostic.to_string());
  } else if (style_ == DiagnosticStyle::json) {
    Json json = to_json(diagnostic);
    json["file"] = file;
    write_line(to_text(json));
  } else {
    write_line(fmt::format(
        "::{}{}::{}",
        diagnostic.severity == Severity::note ? "notice" : to_string(diagnostic.severity),
        file.empty() ? "" : " file=" + escaped(file, ":,"), escaped(diagnostic.to_string(""))));
  }
}

void Reporter::report(const std::string& file, const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) report(file, diagnostic);
}

void Reporter::progress(const std::string& line) {
  if (is_terminal_ && !quiet_ && style_ == DiagnosticStyle::text) write_line(line);
}

void Reporter::write(Severity severity, const std::string& text) {
  constexpr std::array colours = {"\x1b[1;36m", "\x1b[1;33m", "\x1b[1;31m"};
  write_line(fmt::format("{}{}:{} {}",
                         use_colour_ ? colours.at(static_cast<std::size_t>(severity)) : "",
                         to_string(severity), use_colour_ ? "\x1b[0m" : "", text));
}

void Reporter::write_line(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  std::cerr << line + '\n';
}

}  // namespace onnx2expr::cli

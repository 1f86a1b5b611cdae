#include "apps/cli/reporter.h"

#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include <fmt/format.h>

#include "apps/cli/json_text.h"
#include "expr/base/text.h"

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
  write(text_of(error));
  return static_cast<int>(error.fault());
}

void Reporter::report(const std::string& file, const Diagnostic& diagnostic) {
  write(text_of(file, diagnostic));
}

void Reporter::report(const std::string& file, const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) report(file, diagnostic);
}

void Reporter::progress(const std::string& line) {
  if (shows_progress()) write(expr::on_one_line(line) + '\n');
}

void Reporter::status(const std::string& line) {
  if (shows_progress()) write(expr::on_one_line(line));
}

std::string Reporter::text_of(const Error& error) const {
  if (style_ == DiagnosticStyle::text) return labelled(Severity::error, error.what());
  std::string text;
  for (const Diagnostic& diagnostic : error.diagnostics())
    text += text_of(error.file(), diagnostic);
  return text;
}

std::string Reporter::text_of(const std::string& file, const Diagnostic& diagnostic) const {
  if (quiet_ && diagnostic.severity != Severity::error) return "";
  if (style_ == DiagnosticStyle::text)
    return labelled(diagnostic.severity,
                    (file.empty() ? "" : expr::on_one_line(file) + ": ") + diagnostic.to_string());
  if (style_ == DiagnosticStyle::json) {
    Json json = to_json(diagnostic);
    json["file"] = file;
    return to_text(json) + '\n';
  }
  std::string place = file.empty() ? "" : " file=" + escaped(file, ":,");
  if (!file.empty() && diagnostic.line > 0) place += fmt::format(",line={}", diagnostic.line);
  return fmt::format(
      "::{}{}::{}\n",
      diagnostic.severity == Severity::note ? "notice" : to_string(diagnostic.severity), place,
      escaped(diagnostic.to_string("")));
}

std::string Reporter::labelled(Severity severity, const std::string& message) const {
  constexpr std::array colours = {"\x1b[1;36m", "\x1b[1;33m", "\x1b[1;31m"};
  return fmt::format("{}{}:{} {}\n",
                     use_colour_ ? colours.at(static_cast<std::size_t>(severity)) : "",
                     to_string(severity), use_colour_ ? "\x1b[0m" : "", message);
}

void Reporter::write(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  std::cerr << (has_status_ ? "\r\x1b[K" : "") << text;
  has_status_ = !text.empty() && !text.ends_with('\n');
}

}  // namespace onnx2expr::cli

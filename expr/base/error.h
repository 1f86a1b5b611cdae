#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

namespace onnx2expr {

/// Why a conversion failed. The values are the command's exit statuses.
enum class Fault : std::uint8_t {
  usage = 2,        ///< An option is wrong or missing.
  unsupported = 3,  ///< The model is valid, but cannot be converted.
  invalid = 4,      ///< The input is unreadable, invalid or past a limit.
  output = 5,       ///< The result could not be written.
};

enum class Severity : std::uint8_t { note, warning, error };

std::string_view to_string(Severity severity);

/// The kinds of error that some caller treats differently from the rest.
enum class Cause : std::uint8_t {
  other,
  option,      ///< The user gave a wrong option, as against leaving out one that the model needs.
  limit,       ///< The model is past a limit that `--limit` can raise.
  depth,       ///< The expressions nest more deeply than Vespa allows.
  expression,  ///< An expression has bad syntax, an unknown name or a type error.
};

struct Diagnostic {
  Severity severity = Severity::error;
  std::string message = {};
  std::string hint = {};
  /// The node's name, or its first output's if it has none. Empty if no one node is at fault.
  std::string node = {};
  std::string op_type = {};
  int opset = 0;
  /// Lines under the message, such as the places that it is about.
  std::vector<std::string> details = {};
  std::int64_t line = 0;  ///< The line in the file, counted from 1, or 0 if there is none.
  Cause cause = Cause::other;
  /// The option whose value is wrong, such as `into` or `bind.x`. A project knows its line.
  std::string option = {};

  /// The message, after the line if there is one.
  std::string message_with_line() const;
  /// The node and the message, and the hint on a second line that starts with `indent`.
  std::string to_string(const std::string& indent = "  ") const;
  bool operator==(const Diagnostic&) const = default;
};

using Remarks = std::vector<Diagnostic>;

/// Adds a warning or a note, unless it is there already.
void add_remark(Remarks& remarks, Diagnostic remark);

/// The library's exception. It is thrown where a problem is found, often with no place. Callers
/// that know the node, the line or the file add those. `what()` has all of it.
class Error : public std::runtime_error {
 public:
  /// There must be at least one diagnostic.
  Error(Fault fault, std::string file, std::vector<Diagnostic> diagnostics);
  Error(Fault fault, std::string file, std::string message, std::string hint = {});
  /// One error with the diagnostics of all these, and the worst of their faults.
  static Error all_of(const std::vector<Error>& errors);

  Fault fault() const { return fault_; }
  const std::string& file() const { return file_; }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

  // These read the first diagnostic.
  std::string message() const { return diagnostics_[0].message_with_line(); }
  const std::string& hint() const { return diagnostics_[0].hint; }
  Cause cause() const { return diagnostics_[0].cause; }
  Diagnostic diagnostic(Severity severity = Severity::error) const;

  // These return a changed copy.
  Error with_hint(std::string remedy) const;
  Error with_details(std::vector<std::string> lines) const;
  Error with_cause(Cause cause) const;
  Error with_fault(Fault fault) const { return {fault, file_, diagnostics_}; }
  Error at_line(std::int64_t line) const;
  /// Blames the value of an option, with or without its dashes, or of one of its entries.
  Error about(std::string_view option, std::string_view entry = {}) const;
  /// An error that already names a file keeps it.
  Error in_file(const std::filesystem::path& file) const;
  /// Puts a context such as "the input 'x'" before the message. Any file and line that the error
  /// had become a part of the message.
  Error within(std::string_view context) const;

 private:
  template <typename Member>
  Error with(Member Diagnostic::* member, Member value) const;

  Fault fault_;
  std::string file_;
  std::vector<Diagnostic> diagnostics_;
};

template <typename... Args>
Error wrong_usage(fmt::format_string<Args...> format, Args&&... args) {
  return Error(Fault::usage, "", fmt::format(format, std::forward<Args>(args)...))
      .with_cause(Cause::option);
}

template <typename... Args>
Error unsupported(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::unsupported, "", fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error invalid(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::invalid, "", fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error bad_expression(fmt::format_string<Args...> format, Args&&... args) {
  return unsupported(format, std::forward<Args>(args)...).with_cause(Cause::expression);
}

/// `name` is what `--limit` calls the limit.
template <typename... Args>
Error past_limit(std::string_view name, fmt::format_string<Args...> format, Args&&... args) {
  return invalid(format, std::forward<Args>(args)...)
      .with_hint(fmt::format("raise it with --limit {}=N", name))
      .with_cause(Cause::limit);
}

Error out_of_memory();

/// For an exception that is not an Error, and so shows a fault in this library.
Error internal_error(const std::string& file, const std::exception& cause);

/// Runs `work`, and turns what it throws into an Error that names the file.
void report_for(const std::filesystem::path& file, const std::function<void()>& work);

}  // namespace onnx2expr

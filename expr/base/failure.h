#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "expr/base/diagnostic.h"

namespace onnx2expr {

/// One problem, thrown where it is found. Those who catch it add the node and the file.
class Failure : public std::runtime_error {
 public:
  Failure(Fault kind, const std::string& message) : std::runtime_error(message), fault(kind) {}

  Failure&& with_hint(std::string remedy) && {
    hint = std::move(remedy);
    return std::move(*this);
  }

  /// Marks an option as one that the model needs, which `inspect` reports and does not fail on.
  Failure&& as_finding() && {
    is_finding = true;
    return std::move(*this);
  }

  /// The same problem, with its place in front.
  Failure within(std::string_view place) const;

  Diagnostic diagnostic(Severity severity = Severity::error) const;

  Fault fault;
  std::string hint;
  std::vector<std::string> details;
  bool is_finding = false;
};

/// Everything in the way of the values that were asked for.
struct Obstacles : std::exception {
  struct Entry {
    Fault fault;
    Diagnostic diagnostic;
  };

  explicit Obstacles(std::vector<Entry> all) : entries(std::move(all)) {}

  std::vector<Entry> entries;
};

template <typename... Args>
Failure wrong_usage(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::usage, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Failure unsupported(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::unsupported, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Failure invalid(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::invalid, fmt::format(format, std::forward<Args>(args)...)};
}

/// `name` is the limit's on the command line.
template <typename... Args>
Failure past_limit(std::string_view name, fmt::format_string<Args...> format, Args&&... args) {
  return invalid(format, std::forward<Args>(args)...)
      .with_hint(fmt::format("raise it with --limit {}=N", name));
}

/// A hint for a misspelt name: "the inputs are 'a', 'b'", or the nearest few if there are many.
std::string real_names(std::string_view what, std::string_view wrong,
                       std::vector<std::string> names);

/// Runs `work`, and turns what it throws into an Error that names the file.
void report_for(const std::filesystem::path& file, const std::function<void()>& work);

}  // namespace onnx2expr

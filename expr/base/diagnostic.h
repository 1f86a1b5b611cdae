#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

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
  /// Whether an option is wrong, as against one that the model turns out to need.
  bool blames_option = false;

  /// The node and the message, and the hint on a second line that starts with `indent`.
  std::string to_string(const std::string& indent = "  ") const;
  bool operator==(const Diagnostic&) const = default;
};

/// The one exception of the public API. `what()` names the file and every diagnostic.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, std::string file, std::vector<Diagnostic> diagnostics);
  Error(Fault fault, std::string file, std::string message, std::string hint = {});

  Fault fault() const { return fault_; }
  const std::string& file() const { return file_; }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  Fault fault_;
  std::string file_;
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace onnx2expr

#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace onnx2expr::expr {

/// Whether `text` has the form `[A-Za-z][A-Za-z0-9_]*`.
bool is_identifier(std::string_view text);

/// `text` made a valid name: each run of other characters becomes one underscore, and `fallback`
/// goes in front of what would not start with a letter.
std::string to_identifier(std::string_view text, std::string_view fallback);

/// Whether this is a word of the expression language, such as `if` or `reduce`.
bool is_keyword(std::string_view name);

/// Whether Vespa gives this name a meaning of its own in an expression.
bool is_reserved(std::string_view name);

/// Whether `query(name)` would be misread.
bool is_reserved_in_query(std::string_view name);

/// Whether a label survives deployment in the text of a profile, between double quotes.
bool is_plain_label(std::string_view label);

/// Hands out names that are distinct from each other and from Vespa's own.
class NameTable {
 public:
  explicit NameTable(bool (*is_taken)(std::string_view) = is_reserved) : is_taken_(is_taken) {}

  /// `wanted` itself, or with the first free suffix `_2`, `_3`, ...
  std::string claim(const std::string& wanted);

 private:
  bool (*is_taken_)(std::string_view);
  std::unordered_map<std::string, int> last_suffix_;
};

}  // namespace onnx2expr::expr

#pragma once

#include "expr/application/tree.h"
#include "expr/base/error.h"

namespace onnx2expr::expr {

/// Cuts tokens from a schema's text. Where a token ends depends on the statement, so the parser
/// asks for each kind. Every method first looks past white space and comments, and throws
/// Error.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) { skip_space(); }

  bool at_end() const { return start_ == text_.size(); }
  /// The next character, or 0 at the end.
  char next() const { return at_end() ? '\0' : text_[start_]; }
  /// The next word, or nothing. Names may hold dashes and dots.
  std::string_view next_word() const;
  /// Whether no line ends before the next token.
  bool on_same_line() const;

  Token symbol(char wanted);
  Token word(Role role);
  /// A word, a quoted string, or one other character.
  Token atom(Role role);
  Token path();
  /// Such as `array<int>` or `tensor<float>(x[2], y{})`.
  Token type();
  /// From an opening bracket to the one that closes it. Strings and comments hide brackets.
  Token bracketed(Role role);
  /// Up to the first of `stops` that is outside quotes, parentheses and brackets.
  Token until(std::string_view stops, Role role);

  /// Vespa cuts these out before it knows comments and strings. They end at an unmatched closing
  /// brace, or with the line.
  Token expression(bool ends_with_line);
  Token features(bool ends_with_line);
  /// Up to the line's end, whatever it holds.
  Token rest_of_line(Role role);
  Token rest_of_file();

  /// An error at the line of `part`, which lies in the text.
  Error error_at(std::string_view part, const std::string& message) const;
  [[noreturn]] void fail(const std::string& message, std::string hint = {}) const;

  /// Blocks inside each other.
  static constexpr int max_nesting = 64;
  void check_nesting(int depth) const;

 private:
  void skip_space();
  /// Consumes up to `end`, less the white space before it.
  Token take(std::size_t end, Role role);
  std::size_t find(std::string_view any, std::size_t from) const;
  std::size_t end_of_string(std::size_t quote) const;

  std::string_view text_;
  std::size_t consumed_ = 0;
  std::size_t start_ = 0;  ///< Of the next token.
  std::size_t tokens_ = 0;
};

}  // namespace onnx2expr::expr

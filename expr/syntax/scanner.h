#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "expr/values/builtin.h"
#include "expr/values/type.h"

namespace onnx2expr::expr {

/// Reads the tokens of an expression. Every method first skips white space and comments.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool at_end();
  /// The next character, or 0 at the end.
  char next();
  bool at_word();
  /// The offset of the next token, and the text from such an offset to the end of the last token.
  std::size_t start();
  std::string_view since(std::size_t start) const;
  /// Consumes `token` if it comes next.
  bool accept(std::string_view token);
  /// The same for a whole word.
  bool accept_word(std::string_view word);
  /// The same for any infix operator; null if there is none.
  const BuiltinInfo* accept_operator();
  void expect(std::string_view token);
  void expect_end();

  std::string_view word();
  std::string identifier() { return std::string(word()); }
  /// An unsigned number.
  double number();
  std::int64_t integer();
  /// A string in single or double quotes, without them.
  std::string quoted();
  /// Consumes an opening parenthesis, and everything up to the one that closes it.
  void skip_parentheses();

  /// A tensor type after its `tensor` keyword. `written` receives its dimensions in their order.
  Type tensor_type(Names* written = nullptr);

  /// Throws an Error that points at the current position.
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  template <typename Number>
  Number read_number(const char* complaint);

  void skip_space();

  std::string_view text_;
  std::size_t position_ = 0;
  /// The last run of white space that was skipped.
  std::pair<std::size_t, std::size_t> space_ = {};
};

/// Parses `double` or a tensor type. Throws Error.
Type parse_type(std::string_view text);

}  // namespace onnx2expr::expr

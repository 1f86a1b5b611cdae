#include "expr/application/lexer.h"

#include <algorithm>

#include <fmt/format.h>

#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t max_tokens = 4'000'000;
// Vespa's tokens for an expression spell out this many levels of braces.
constexpr int max_braces_in_expression = 3;

bool is_name_character(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         c == '-' || c == '.' || c == '$';
}

bool is_quote(char c) { return c == '"' || c == '\''; }

}  // namespace

std::size_t Lexer::find(std::string_view any, std::size_t from) const {
  return std::min(text_.find_first_of(any, from), text_.size());
}

void Lexer::skip_space() {
  for (start_ = consumed_;; start_ = find("\r\n", start_)) {
    start_ = std::min(text_.find_first_not_of(" \t\r\n\f", start_), text_.size());
    if (next() != '#') return;
  }
}

Token Lexer::take(std::size_t end, Role role) {
  if (++tokens_ > max_tokens)
    fail(fmt::format("the file is past the limit of {} tokens", max_tokens));
  const std::string_view text =
      text_.substr(start_, trimmed(text_.substr(start_, end - start_)).size());
  const Token token{role, text_.substr(consumed_, start_ - consumed_), text};
  consumed_ = start_ + text.size();
  skip_space();
  return token;
}

std::string_view Lexer::next_word() const {
  const std::string_view rest = text_.substr(start_);
  return {rest.begin(), std::ranges::find_if_not(rest, is_name_character)};
}

bool Lexer::on_same_line() const {
  return !at_end() && text_.substr(consumed_, start_ - consumed_).find('\n') == std::string::npos;
}

Token Lexer::symbol(char wanted) {
  if (next() != wanted) fail(fmt::format("expected '{}'", wanted));
  return take(start_ + 1, Role::syntax);
}

Token Lexer::word(Role role) {
  if (next_word().empty()) fail("expected a name");
  return take(start_ + next_word().size(), role);
}

std::size_t Lexer::end_of_string(std::size_t quote) const {
  // Only indexing statements have escapes, so a backslash that ends a line's last string is text.
  const std::size_t line_end = find("\n", quote);
  for (std::size_t i = quote + 1; i < line_end; i += text_[i] == '\\' ? 2 : 1) {
    if (text_[i] == text_[quote]) return i + 1;
  }
  const std::size_t end = text_.find(text_[quote], quote + 1);
  if (end == std::string_view::npos) throw error_at(text_.substr(quote), "the string does not end");
  return end + 1;
}

Token Lexer::atom(Role role) {
  if (at_end()) fail("expected more");
  if (is_quote(next())) return take(end_of_string(start_), role);
  return take(start_ + std::max<std::size_t>(next_word().size(), 1), role);
}

Token Lexer::path() { return take(find(" \t\r\n#}", start_), Role::path); }

Token Lexer::type() {
  if (next_word().empty()) fail("expected a type");
  const bool is_tensor = next_word() == "tensor";
  if (!is_tensor) return until("{\n#", Role::type);
  const std::size_t end = find(")", start_);
  if (end == text_.size()) fail("expected a tensor type");
  return take(end + 1, Role::type);
}

Token Lexer::bracketed(Role role) {
  int depth = 0;
  std::size_t i = start_;
  do {
    i = find("([{}])#\"'", i);
    if (i == text_.size()) fail("this bracket is never closed");
    const char c = text_[i];
    if (c == '#') {
      i = find("\r\n", i);
    } else if (is_quote(c)) {
      i = end_of_string(i);
    } else {
      check_nesting(depth += c == '(' || c == '[' || c == '{' ? 1 : -1);
      ++i;
    }
  } while (depth > 0);
  return take(i, role);
}

Token Lexer::until(std::string_view stops, Role role) {
  std::size_t i = start_;
  for (int depth = 0; i < text_.size();) {
    const char c = text_[i];
    if (depth <= 0 && stops.find(c) != std::string_view::npos) break;
    depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    i = is_quote(c) ? end_of_string(i) : i + 1;
  }
  if (i == start_) fail("expected more");
  return take(i, role);
}

Token Lexer::expression(bool ends_with_line) {
  if (ends_with_line && !on_same_line()) fail("the expression must start on the line of its colon");
  // Braces count in comments too, so those before the expression are part of it.
  start_ = std::min(text_.find_first_not_of(" \t\r\n\f", consumed_), text_.size());
  int depth = 0;
  std::size_t i = start_;
  for (; (i = find(ends_with_line ? "{}\n" : "{}", i)) < text_.size(); ++i) {
    if (text_[i] == '\n' || (text_[i] == '}' && depth == 0)) break;
    depth += text_[i] == '{' ? 1 : -1;
    if (depth > max_braces_in_expression) {
      fail(fmt::format("Vespa reads only {} levels of braces in an expression",
                       max_braces_in_expression),
           "move it to an .expression file");
    }
  }
  if (depth > 0) {
    fail("a brace in this expression is not closed",
         ends_with_line ? "write 'expression { ... }' to use several lines" : "");
  }
  return take(i, Role::value);
}

Token Lexer::features(bool ends_with_line) {
  start_ = ends_with_line && !on_same_line()
               ? consumed_
               : std::min(text_.find_first_not_of(" \t\r\n\f", consumed_), text_.size());
  return take(find(ends_with_line ? "}\n" : "}", start_), Role::value);
}

Token Lexer::rest_of_line(Role role) { return take(find("\n", start_), role); }

Token Lexer::rest_of_file() {
  const Token rest{Role::syntax, text_.substr(consumed_), {}};
  start_ = consumed_ = text_.size();
  return rest;
}

void Lexer::check_nesting(int depth) const {
  if (depth > max_nesting) fail(fmt::format("blocks are nested past the limit of {}", max_nesting));
}

Error Lexer::error_at(std::string_view part, const std::string& message) const {
  return invalid("{}", message)
      .at_line(1 + std::ranges::count(text_.substr(0, part.data() - text_.data()), '\n'));
}

void Lexer::fail(const std::string& message, std::string hint) const {
  constexpr std::size_t context = 24;
  const std::string_view rest =
      text_.substr(start_, std::min(context, find("\r\n", start_) - start_));
  const bool is_foreign = static_cast<unsigned char>(next()) > '~';
  throw error_at(rest,
                 at_end() ? message + " at the end" : fmt::format("{} at '{}'", message, rest))
      .with_hint(is_foreign ? "Vespa reads only ASCII here; this may be a no-break space or a "
                              "typographic quote"
                            : std::move(hint));
}

}  // namespace onnx2expr::expr

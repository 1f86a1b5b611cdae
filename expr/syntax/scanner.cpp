#include "expr/syntax/scanner.h"

#include <charconv>
#include <limits>

#include "expr/base/error.h"

namespace onnx2expr::expr {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '@' ||
         c == '$';
}

}  // namespace

void Scanner::skip_space() {
  const std::size_t from = position_;
  while (position_ < text_.size() && (text_[position_] == '#' || is_space(text_[position_]))) {
    position_ = text_[position_] == '#' ? std::min(text_.find('\n', position_), text_.size())
                                        : position_ + 1;
  }
  if (position_ > from) space_ = {from, position_};
}

bool Scanner::at_word() { return is_word_character(next()); }

std::size_t Scanner::start() {
  skip_space();
  return position_;
}

std::string_view Scanner::since(std::size_t start) const {
  return text_.substr(start, (position_ == space_.second ? space_.first : position_) - start);
}

const BuiltinInfo* Scanner::accept_operator() {
  const char first = next();
  if (first == ',' || first == ')') return nullptr;
  for (const BuiltinInfo& builtin : builtins()) {
    if (builtin.notation != Notation::infix) break;
    if (builtin.spelling[0] == first && accept(builtin.spelling)) return &builtin;
  }
  return nullptr;
}

bool Scanner::at_end() {
  skip_space();
  return position_ == text_.size();
}

char Scanner::next() { return at_end() ? '\0' : text_[position_]; }

bool Scanner::accept(std::string_view token) {
  skip_space();
  if (!text_.substr(position_).starts_with(token)) return false;
  position_ += token.size();
  return true;
}

bool Scanner::accept_word(std::string_view word) {
  skip_space();
  const std::size_t end = position_ + word.size();
  return !(end < text_.size() && is_word_character(text_[end])) && accept(word);
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected '{}'", token));
}

void Scanner::expect_end() {
  if (!at_end()) fail("unexpected text");
}

std::string_view Scanner::word() {
  skip_space();
  const std::size_t start = position_;
  while (position_ < text_.size() && is_word_character(text_[position_])) ++position_;
  if (position_ == start) fail("expected a name");
  return text_.substr(start, position_ - start);
}

template <typename Number>
Number Scanner::read_number(const char* complaint) {
  if (!is_digit(next())) fail(complaint);
  Number value = 0;
  const char* start = text_.data() + position_;
  const auto [end, error] = std::from_chars(start, text_.data() + text_.size(), value);
  if (error != std::errc()) fail("the number is out of range");
  position_ += static_cast<std::size_t>(end - start);
  return value;
}

double Scanner::number() { return read_number<double>("expected a number"); }

std::int64_t Scanner::integer() { return read_number<std::int64_t>("expected a whole number"); }

std::string Scanner::quoted() {
  const char quote = next();
  std::string value;
  for (++position_; position_ < text_.size() && text_[position_] != quote; ++position_) {
    if (text_[position_] == '\\' && position_ + 1 < text_.size()) ++position_;
    value += text_[position_];
  }
  if (position_ >= text_.size()) fail("the string does not end");
  ++position_;
  return value;
}

void Scanner::skip_parentheses() {
  expect("(");
  for (int depth = 1; depth > 0;) {
    if (position_ == text_.size()) fail("expected ')'");
    const char c = text_[position_];
    if (c == '"' || c == '\'') {
      quoted();
    } else if (c == '#') {
      skip_space();
    } else {
      depth += c == '(' ? 1 : c == ')' ? -1 : 0;
      ++position_;
    }
  }
}

Type Scanner::tensor_type(Names* written) {
  std::optional<CellType> cell = CellType::float64;
  if (accept("<")) {
    cell = cell_type_named(identifier());
    if (!cell) fail("expected double, float, bfloat16 or int8");
    expect(">");
  }
  std::vector<Dimension> dimensions;
  expect("(");
  while (!accept(")")) {
    if (!dimensions.empty()) expect(",");
    Dimension dimension{identifier()};
    if (accept("{")) {
      expect("}");
    } else {
      expect("[");
      dimension.size = integer();
      expect("]");
    }
    if (written != nullptr) written->push_back(dimension.name);
    dimensions.push_back(std::move(dimension));
  }
  return {*cell, std::move(dimensions)};
}

void Scanner::fail(std::string_view problem) const {
  constexpr std::size_t context = 24;
  if (position_ >= text_.size()) throw bad_expression("{} at the end", problem);
  throw bad_expression("{} at character {}, before '{}'", problem, position_ + 1,
                       text_.substr(position_, context));
}

Type parse_type(std::string_view text) {
  Scanner scanner(text);
  Type type;
  if (!scanner.accept_word("double")) {
    scanner.expect("tensor");
    type = scanner.tensor_type();
  }
  scanner.expect_end();
  return type;
}

}  // namespace onnx2expr::expr

#include "expr/application/tree.h"

#include <algorithm>

namespace onnx2expr::expr {
namespace {

void append(const Statement& statement, std::string& text) {
  for (const Token& token : statement.head) text.append(token.space).append(token.text);
  for (const Statement& child : statement.body) append(child, text);
  text.append(statement.end.space).append(statement.end.text);
}

}  // namespace

std::string_view Statement::first(Role role) const {
  const auto found = std::ranges::find(head, role, &Token::role);
  return found == head.end() ? std::string_view() : found->text;
}

std::vector<std::string_view> Statement::all(Role role) const {
  std::vector<std::string_view> texts;
  for (const Token& token : head) {
    if (token.role == role) texts.push_back(token.text);
  }
  return texts;
}

std::string_view Statement::text() const {
  return {keyword().begin(), (end.text.empty() ? head.back() : end).text.end()};
}

std::string print(const Statement& tree) {
  std::string text;
  append(tree, text);
  return text;
}

}  // namespace onnx2expr::expr

// The parser of tree.h. It follows Vespa's grammar for what concerns ranking, and finds only the
// end of every other statement, so that settings of later versions pass.

#include <algorithm>

#include "expr/application/lexer.h"

namespace onnx2expr::expr {
namespace {

using Kind = Statement::Kind;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

class Grammar {
 public:
  explicit Grammar(std::string_view text) : lexer_(text) {}

  Statement schema_file() && {
    Statement file;
    if (is_one_of(lexer_.next_word(), {"schema", "search"})) {
      file.body.push_back(named_block(Kind::schema, &Grammar::schema_item));
    } else {
      while (lexer_.next_word() == "document") file.body.push_back(document());
    }
    if (file.body.empty()) lexer_.fail("expected 'schema'");
    if (!lexer_.at_end())
      lexer_.fail("expected the end of the file", "a brace may be one too many");
    file.end = lexer_.rest_of_file();
    return file;
  }

  Statement profile_file() && {
    if (!is_one_of(lexer_.next_word(), {"rank-profile", "model"}) || !lexer_.on_same_line()) {
      lexer_.fail("Vespa needs 'rank-profile' on the first line of a .profile file",
                  "move comments and blank lines into the profile");
    }
    Statement file;
    file.body.push_back(profile());
    file.end = lexer_.rest_of_file();  // Vespa reads no further.
    return file;
  }

 private:
  using Item = Statement (Grammar::*)();

  Statement start(Kind kind) { return {kind, {lexer_.word(Role::syntax)}}; }

  bool accept(char symbol, Statement& statement) {
    if (lexer_.next() != symbol) return false;
    expect(symbol, statement);
    return true;
  }

  void expect(char symbol, Statement& statement) {
    statement.head.push_back(lexer_.symbol(symbol));
  }

  void keyword(std::string_view word, Statement& statement) {
    if (lexer_.next_word() != word) lexer_.fail("expected '" + std::string(word) + "'");
    statement.head.push_back(lexer_.word(Role::syntax));
  }

  void names(Role role, Statement& statement) {
    do {
      statement.head.push_back(lexer_.word(role));
    } while (accept(',', statement));
  }

  void parents(Statement& statement) {
    if (lexer_.next_word() != "inherits") return;
    if (statement.kind == Kind::profile && !lexer_.on_same_line())
      lexer_.fail("Vespa needs 'inherits' on the line of the profile's name");
    keyword("inherits", statement);
    names(Role::parent, statement);
  }

  Statement with_block(Statement statement, Item item) {
    expect('{', statement);
    lexer_.check_nesting(++depth_);
    while (lexer_.next() != '}') {
      if (lexer_.at_end()) throw lexer_.error_at(statement.keyword(), "this block is never closed");
      statement.body.push_back((this->*item)());
    }
    --depth_;
    statement.end = lexer_.symbol('}');
    return statement;
  }

  Statement named_block(Kind kind, Item item) {
    Statement statement = start(kind);
    const bool may_lack_name = kind == Kind::document;
    if (!may_lack_name || !is_one_of(lexer_.next_word(), {"", "inherits"}))
      statement.head.push_back(lexer_.word(Role::name));
    parents(statement);
    return with_block(std::move(statement), item);
  }

  Statement document() { return named_block(Kind::document, &Grammar::document_item); }
  Statement profile() { return named_block(Kind::profile, &Grammar::profile_item); }
  Statement model() { return named_block(Kind::model, &Grammar::model_item); }

  Statement schema_item() {
    const std::string_view word = lexer_.next_word();
    if (word == "document") return document();
    if (word == "rank-profile" || word == "model") return profile();
    if (word == "onnx-model") return model();
    if (word == "import") return import();
    if (word != "constant") return document_item();
    Statement statement = start(Kind::constant);
    statement.head.push_back(lexer_.word(Role::name));
    constant_block(statement);
    return statement;
  }

  Statement document_item() {
    const std::string_view word = lexer_.next_word();
    if (word == "struct") return named_block(Kind::structure, &Grammar::document_item);
    if (word != "field") return setting();
    Statement field = start(Kind::field);
    field.head.push_back(lexer_.word(Role::name));
    keyword("type", field);
    field.head.push_back(lexer_.type());
    return with_block(std::move(field), &Grammar::field_item);
  }

  Statement field_item() {
    const std::string_view word = lexer_.next_word();
    if (word == "struct-field") return named_block(Kind::struct_field, &Grammar::field_item);
    return word == "indexing" ? indexing() : setting();
  }

  /// Its words are parameters. A line goes on after `|`, and inside brackets.
  Statement indexing() {
    Statement statement = start(Kind::indexing);
    const bool is_line = accept(':', statement);
    int depth = 0;
    for (bool goes_on = true; goes_on;) {
      const char c = lexer_.next();
      lexer_.check_nesting(depth += c == '{' || c == '(' ? 1 : c == '}' || c == ')' ? -1 : 0);
      if (depth < 0) lexer_.fail("expected an indexing statement");
      statement.head.push_back(lexer_.atom(Role::parameter));
      goes_on =
          depth > 0 || (is_line && (c == '|' || (lexer_.on_same_line() && lexer_.next() != '}')));
    }
    return statement;
  }

  Statement import() {
    Statement statement = start(Kind::import);
    keyword("field", statement);
    statement.head.push_back(lexer_.word(Role::value));
    keyword("as", statement);
    statement.head.push_back(lexer_.word(Role::name));
    expect('{', statement);
    expect('}', statement);
    return statement;
  }

  /// `key [words] [: values] [{ ... }]`
  Statement setting() {
    Statement statement = start(Kind::setting);
    const auto head_goes_on = [&] {
      if (statement.keyword() == "ignore-default-rank-features") return false;
      return lexer_.on_same_line() &&
             std::string_view(":{}").find(lexer_.next()) == std::string::npos;
    };
    while (head_goes_on()) {
      statement.head.push_back(lexer_.next() == '(' ? lexer_.bracketed(Role::parameter)
                                                    : lexer_.atom(Role::parameter));
    }
    while (accept(':', statement) || accept(',', statement)) {
      const bool is_path = is_one_of(statement.keyword(), {"file", "uri", "select-elements-by"});
      statement.head.push_back(is_path ? lexer_.path() : lexer_.atom(Role::value));
    }
    if (lexer_.next() == '{') statement.head.push_back(lexer_.bracketed(Role::value));
    return statement;
  }

  Statement model_item() {
    if (!is_one_of(lexer_.next_word(), {"input", "output"})) return setting();
    Statement statement = start(Kind::setting);
    statement.head.push_back(lexer_.rest_of_line(Role::value));
    return statement;
  }

  Statement profile_item() {
    const std::string_view word = lexer_.next_word();
    if (word == "rank-profile" || word == "model") return profile();
    if (word == "function" || word == "macro") return function();
    if (word == "onnx-model") return model();
    if (word == "inputs") return with_block(start(Kind::section), &Grammar::input);
    if (word == "constants") return with_block(start(Kind::section), &Grammar::constant);
    if (word == "rank-properties") return with_block(start(Kind::section), &Grammar::property);
    if (is_one_of(word, {"first-phase", "second-phase", "global-phase"}))
      return with_block(start(Kind::phase), &Grammar::phase_item);
    if (is_one_of(word, {"match-features", "summary-features", "rank-features"})) {
      Statement list = start(Kind::features);
      parents(list);
      return with_text(std::move(list), &Lexer::features);
    }
    return setting();
  }

  Statement with_text(Statement statement, Token (Lexer::*text)(bool)) {
    const bool is_line = accept(':', statement);
    if (!is_line) expect('{', statement);
    statement.head.push_back((lexer_.*text)(is_line));
    if (!is_line) expect('}', statement);
    return statement;
  }

  Statement expression() {
    if (lexer_.next_word() != "expression") lexer_.fail("expected 'expression' or '}'");
    return with_text(start(Kind::expression), &Lexer::expression);
  }

  Statement phase_item() { return lexer_.next_word() == "expression" ? expression() : setting(); }

  Statement function() {
    Statement statement = start(Kind::function);
    if (lexer_.next_word() == "inline") keyword("inline", statement);
    statement.head.push_back(lexer_.word(Role::name));
    expect('(', statement);
    if (lexer_.next() != ')') names(Role::parameter, statement);
    expect(')', statement);
    statement = with_block(std::move(statement), &Grammar::expression);
    if (statement.body.size() != 1)
      throw lexer_.error_at(statement.keyword(), "a function needs one expression");
    return statement;
  }

  /// `wrapper(name)` or `name`, and a type if one follows.
  Statement declaration(Kind kind, std::string_view wrapper) {
    Statement statement{kind, {lexer_.word(Role::name)}};
    if (statement.keyword() == wrapper && accept('(', statement)) {
      statement.head[0].role = Role::syntax;
      statement.head.push_back(lexer_.word(Role::name));
      expect(')', statement);
    }
    const std::string_view word = lexer_.on_same_line() ? lexer_.next_word() : "";
    if (word == "tensor") statement.head.push_back(lexer_.type());
    if (is_one_of(word, {"double", "float", "long", "string"}))
      statement.head.push_back(lexer_.word(Role::type));
    return statement;
  }

  Token number_or_tensor() {
    const bool is_tensor = lexer_.next() == '[' || lexer_.next() == '{';
    return is_tensor ? lexer_.bracketed(Role::value) : lexer_.word(Role::value);
  }

  Statement input() {
    Statement statement = declaration(Kind::input, "query");
    if (accept(':', statement)) statement.head.push_back(number_or_tensor());
    return statement;
  }

  Statement constant() {
    Statement statement = declaration(Kind::constant, "constant");
    if (!accept(':', statement))
      constant_block(statement);
    else if (lexer_.next_word() == "file")
      constant_item(statement);
    else
      statement.head.push_back(number_or_tensor());
    return statement;
  }

  /// The old form, with `file`, `value` and `type`.
  void constant_block(Statement& statement) {
    expect('{', statement);
    while (!accept('}', statement)) constant_item(statement);
  }

  void constant_item(Statement& statement) {
    statement.head.push_back(lexer_.word(Role::syntax));
    const std::string_view key = statement.head.back().text;
    accept(':', statement);
    statement.head.push_back(key == "type"    ? lexer_.type()
                             : key == "value" ? number_or_tensor()
                                              : lexer_.path());
  }

  Statement property() {
    Statement statement{Kind::property, {lexer_.until(":\n}", Role::name)}};
    expect(':', statement);
    statement.head.push_back(lexer_.until("\n}#", Role::value));
    return statement;
  }

  Lexer lexer_;
  int depth_ = 0;
};

}  // namespace

Statement parse_schema_file(std::string_view text) { return Grammar(text).schema_file(); }

Statement parse_profile_file(std::string_view text) { return Grammar(text).profile_file(); }

}  // namespace onnx2expr::expr

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// The syntax of `.sd` and `.profile` files, as a tree that keeps every byte. Its views point into
/// the parsed text.
namespace onnx2expr::expr {

/// What a token is to its statement.
enum class Role : std::uint8_t { syntax, name, parent, parameter, type, value, path };

struct Token {
  Role role = Role::syntax;
  std::string_view space;  ///< The white space and comments before it.
  std::string_view text;
};

struct Statement {
  enum class Kind : std::uint8_t {
    // Blocks of statements.
    file,
    schema,
    document,
    structure,
    field,
    struct_field,
    profile,
    function,
    phase,
    model,
    section,  ///< `inputs`, `constants` or `rank-properties`.
    // The rest have only a head.
    indexing,
    import,
    expression,
    features,  ///< `match-features` and the like.
    input,
    constant,
    property,
    setting,  ///< Anything else. A block of it is one opaque value.
  };

  Kind kind = Kind::file;
  std::vector<Token> head = {};
  std::vector<Statement> body = {};
  /// The closing brace of a block. For a file, what follows its last statement.
  Token end = {};

  std::string_view keyword() const { return head.front().text; }
  /// The text of the first token in that role; empty if there is none.
  std::string_view first(Role role) const;
  std::vector<std::string_view> all(Role role) const;
  /// From its first token to its last.
  std::string_view text() const;
};

/// These throw an Error with the line, for text that Vespa would not read or that is past a limit.
Statement parse_schema_file(std::string_view text);
Statement parse_profile_file(std::string_view text);

/// The text that the tree was parsed from.
std::string print(const Statement& tree);

}  // namespace onnx2expr::expr

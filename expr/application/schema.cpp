#include "expr/application/schema.h"

#include <algorithm>
#include <utility>

namespace onnx2expr::expr {
namespace {

/// Reads a schema as statements, each of which may open a block.
class Statements {
 public:
  explicit Statements(std::string_view text) : text_(text) {}

  /// The words of the next statement. `change` is 1 if it opens a block, and -1 if one ends after
  /// it.
  bool next(std::vector<std::string>& words, int& change) {
    if (text_.empty()) return false;
    words.assign(1, "");
    change = 0;
    // Brackets hold tensor types together, with their spaces and braces.
    for (int depth = 0; !text_.empty();) {
      const char c = take();
      if (c == '\n' || c == '\r') break;
      depth += c == '(' || c == '[' ? 1 : (c == ')' || c == ']') && depth > 0 ? -1 : 0;
      if (depth == 0 && (c == '{' || c == '}')) {
        change = c == '{' ? 1 : -1;
        break;
      }
      const bool is_space = c == ' ' || c == '\t';
      if (depth == 0 && (is_space || c == ':' || c == '|' || c == ',')) {
        words.emplace_back();
      } else if (!is_space) {
        words.back() += c;
      }
    }
    std::erase(words, "");
    return true;
  }

 private:
  /// The next character, with a comment as a line's end and a string as one quote.
  char take() {
    const char c = text_[0];
    std::size_t length = 1;
    if (c == '#') length = text_.find_first_of("\r\n");
    if (c == '"') length = std::min(text_.find_first_of("\"\n", 1), text_.size() - 1) + 1;
    text_.remove_prefix(std::min(length, text_.size()));
    return c == '#' ? '\n' : c;
  }

  std::string_view text_;
};

/// The type that starts at `words[first]`, which may have spaces before its brackets.
std::string type_at(const std::vector<std::string>& words, std::size_t first) {
  std::string type = first < words.size() ? words[first] : "double";
  for (std::size_t i = first + 1; i < words.size() && (words[i][0] == '(' || words[i][0] == '<');
       ++i) {
    type += words[i];
  }
  for (const char* number : {"int", "long", "float", "float16", "byte", "bool"}) {
    if (type == number) return "double";
  }
  // What follows an input with no type is its default value.
  return type.find_first_of("-0123456789") == 0 ? "double" : type;
}

}  // namespace

std::vector<std::string> Schema::scan(std::string_view text) {
  std::vector<std::string> parents;
  std::vector<std::vector<std::string>> blocks;  // The statement that opened each open block.
  const auto enclosing = [&](std::string_view keyword) -> const std::vector<std::string>* {
    const auto found = std::ranges::find_if(
        blocks, [&](const auto& words) { return !words.empty() && words[0] == keyword; });
    return found == blocks.end() ? nullptr : &*found;
  };
  Statements statements(text);
  std::vector<std::string> words;
  std::vector<std::string> previous;
  for (int change = 0; statements.next(words, change);) {
    const auto* field = enclosing("field");
    const auto* profile = enclosing("rank-profile");
    const std::string first = words.empty() ? "" : words[0];
    if (field != nullptr && field->size() > 3 && std::ranges::count(words, "attribute") > 0) {
      const std::string feature = "attribute(" + (*field)[1] + ")";
      if (find(feature, "-") == nullptr) declarations.push_back({feature, type_at(*field, 3), ""});
    } else if (profile != nullptr && profile->size() > 1 && enclosing("inputs") != nullptr &&
               first.starts_with("query(")) {
      declarations.push_back({first, type_at(words, 1), (*profile)[1]});
    } else if (profile != nullptr && profile->size() > 1 && first == "function" &&
               words.size() > 1) {
      const std::string& signature = words[words[1] == "inline" && words.size() > 2 ? 2 : 1];
      declarations.push_back({signature.substr(0, signature.find('(')), "", (*profile)[1]});
    } else if ((first == "schema" || first == "document") && words.size() > 3 &&
               words[2] == "inherits") {
      parents.insert(parents.end(), words.begin() + 3, words.end());
    }
    if (!words.empty()) previous = words;  // A brace may stand on the next line.
    if (change > 0) blocks.push_back(std::exchange(previous, {}));
    if (change < 0 && !blocks.empty()) blocks.pop_back();
  }
  return parents;
}

const Schema::Declaration* Schema::find(std::string_view feature, std::string_view except) const {
  const auto found = std::ranges::find_if(declarations, [&](const Declaration& declaration) {
    return declaration.feature == feature && declaration.profile != except;
  });
  return found == declarations.end() ? nullptr : &*found;
}

std::vector<std::string> Schema::attributes() const {
  std::vector<std::string> names;
  for (const Declaration& declaration : declarations) {
    if (declaration.profile.empty()) names.push_back(declaration.feature);
  }
  return names;
}

}  // namespace onnx2expr::expr

#include "expr/syntax/parser.h"

#include <set>
#include <span>

#include "expr/base/error.h"
#include "expr/syntax/environment.h"
#include "expr/syntax/names.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

using Kind = Ast::Kind;

// Vespa's own parser overflows its stack before this.
constexpr int max_nested_terms = 1600;
constexpr std::int64_t max_terms = 20'000'000;
// Most lists in a large expression are the arguments of an `if`.
constexpr std::size_t usual_operands = 3;

class Parser {
 public:
  explicit Parser(std::string_view text, bool skips_trees = false)
      : scanner_(text), skips_trees_(skips_trees) {}

  Ast whole() && {
    Ast result = expression();
    scanner_.expect_end();
    return result;
  }

  std::vector<Ast> features() && {
    std::vector<Ast> list;
    while (!scanner_.at_end()) {
      const std::size_t start = scanner_.start();
      list.push_back(reference(start, scanner_.word()));
    }
    return list;
  }

 private:
  class Level {
   public:
    explicit Level(Parser& parser) : depth_(parser.depth_) {
      if (++depth_ > max_nested_terms) parser.past_limit(max_nested_terms, "nested terms");
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    int& depth_;
  };

  [[noreturn]] void past_limit(std::int64_t limit, std::string_view what) const {
    scanner_.fail(fmt::format("the expression is past the limit of {} {}", limit, what));
  }

  Ast finish(std::size_t start, Ast node) {
    if (++terms_ > max_terms) past_limit(max_terms, "terms");
    node.source = scanner_.since(start);
    return node;
  }

  Ast around(std::size_t start, Kind kind, std::string_view name, Ast operand) {
    Ast node{.kind = kind, .name = name};
    if (kind == Kind::chain) node.operands.reserve(2);
    node.operands.push_back(std::move(operand));
    return finish(start, std::move(node));
  }

  /// Consumes a name and a colon, if they come next.
  std::string_view label() {
    Scanner ahead = scanner_;
    if (!ahead.at_word()) return {};
    const std::string_view name = ahead.word();
    if (!ahead.accept(":")) return {};
    scanner_ = ahead;
    return name;
  }

  void append_list(std::string_view closing, std::vector<Ast>& items) {
    items.reserve(usual_operands);
    for (bool first = true; !scanner_.accept(closing); first = false) {
      if (!first) scanner_.expect(",");
      const std::size_t start = scanner_.start();
      const std::string_view name = label();
      items.push_back(name.empty() ? expression()
                                   : around(start, Kind::address, name, expression()));
    }
  }

  /// Operators form one flat chain, since a forest is a sum of thousands of terms.
  Ast expression() {
    const std::size_t start = scanner_.start();
    Ast first = value();
    std::optional<Ast> next = link();
    if (!next) return first;
    Ast chain = around(start, Kind::chain, {}, std::move(first));
    for (; next; next = link()) chain.operands.push_back(std::move(*next));
    return finish(start, std::move(chain));
  }

  /// The next operator of a chain with its right operand, if there is one.
  std::optional<Ast> link() {
    if (const BuiltinInfo* joiner = scanner_.accept_operator()) {
      Ast operand = value();
      operand.joined_by = joiner->builtin;
      return operand;
    }
    const std::size_t start = scanner_.start();
    if (scanner_.next() != 'i' || !scanner_.accept_word("in")) return std::nullopt;
    const Level level(*this);
    Ast set{.kind = Kind::set, .joined_by = Builtin::equal};
    scanner_.expect("[");
    append_list("]", set.operands);
    return finish(start, std::move(set));
  }

  Ast value() {
    const Level level(*this);
    const std::size_t start = scanner_.start();
    if (const char sign = scanner_.next(); sign == '!' || sign == '-') {
      const std::string_view name = sign == '!' ? "!" : "-";
      scanner_.expect(name);
      return around(start, Kind::prefix, name, value());
    }
    return with_peeks(start, primary(start));
  }

  Ast with_peeks(std::size_t start, Ast tensor) {
    if (scanner_.next() != '[' && scanner_.next() != '{') return tensor;
    const Level level(*this);
    Ast peek = around(start, Kind::peek, {}, std::move(tensor));
    const bool is_index = scanner_.accept("[");
    if (!is_index) scanner_.expect("{");
    append_list(is_index ? "]" : "}", peek.operands);
    for (Ast& address : std::span(peek.operands).subspan(1)) {
      if (address.kind != Kind::address)
        address = around(start, Kind::address, is_index ? "[" : "{", std::move(address));
    }
    return with_peeks(start, finish(start, std::move(peek)));
  }

  Ast primary(std::size_t start) {
    const char next = scanner_.next();
    if (next == '"' || next == '\'')
      return finish(start, {.kind = Kind::text, .number = hash_of(scanner_.quoted())});
    if (next >= '0' && next <= '9') return number_or_name(start);
    if (scanner_.accept("$")) return finish(start, {.kind = Kind::query, .name = scanner_.word()});
    if (scanner_.accept("(")) {
      Ast group{.kind = Kind::group};
      append_list(")", group.operands);
      return finish(start, std::move(group));
    }
    const std::string_view name = scanner_.word();
    if (name == "true" || name == "false")
      return finish(start, {.number = name == "true" ? 1. : 0});
    if (starts_type(name)) return tensor(start, name);
    if (skips_trees_ && name == "if" && scanner_.next() == '(') {
      scanner_.skip_parentheses();
      return finish(start, {.kind = Kind::unparsed, .name = name});
    }
    Ast result = reference(start, name);
    if (result.kind != Kind::call) return result;
    if (name == "f" && scanner_.accept("(")) {
      result.kind = Kind::lambda;
      result.operands.push_back(expression());
      scanner_.expect(")");
    } else if (name == "switch" && result.operands.size() == 1 && scanner_.accept("{")) {
      result.kind = Kind::cases;
      append_cases(result.operands);
    }
    return finish(start, std::move(result));
  }

  /// A number may have one of Java's suffixes, and a name may start with a digit.
  Ast number_or_name(std::size_t start) {
    const Scanner before = scanner_;
    const double number = scanner_.number();
    const std::size_t end = start + scanner_.since(start).size();
    if (!scanner_.at_word() || scanner_.start() != end) return finish(start, {.number = number});
    const std::string_view suffix = scanner_.word();
    if (suffix.size() > 1 || suffix.find_first_of("fFdD") != 0) {
      scanner_ = before;
      return reference(start, scanner_.word());
    }
    return finish(start, {.number = number});
  }

  Ast reference(std::size_t start, std::string_view name) {
    Ast result = finish(start, {.kind = Kind::name, .name = name});
    if (scanner_.accept("(")) {
      result.kind = Kind::call;
      append_list(")", result.operands);
      result = finish(start, std::move(result));
    }
    if (!scanner_.accept(".")) return result;
    const std::size_t output = scanner_.start();
    do {
      scanner_.word();
    } while (scanner_.accept("."));
    return around(start, Kind::output, scanner_.since(output), std::move(result));
  }

  void append_cases(std::vector<Ast>& operands) {
    while (scanner_.accept_word("case")) {
      for (const std::string_view after : {":", ","}) {
        operands.push_back(expression());
        scanner_.expect(after);
      }
    }
    scanner_.expect("default");
    scanner_.expect(":");
    operands.push_back(expression());
    scanner_.expect("}");
  }

  /// `random(1)` is a rank feature, and `random(x[1])` a tensor.
  bool starts_type(std::string_view name) const {
    if (name != "tensor" && name != "range" && name != "diag" && name != "random") return false;
    Scanner ahead = scanner_;
    if (name == "tensor") return ahead.next() == '<' || ahead.next() == '(';
    if (ahead.accept("<") &&
        !(ahead.at_word() && cell_type_named(ahead.identifier()) && ahead.accept(">")))
      return false;
    return ahead.accept("(") && ahead.at_word() && !ahead.identifier().empty() && ahead.accept("[");
  }

  Ast tensor(std::size_t start, std::string_view keyword) {
    scanner_.tensor_type();
    Ast result{.kind = Kind::generator, .name = scanner_.since(start)};
    if (keyword != "tensor") return finish(start, std::move(result));
    if (scanner_.accept("(")) {
      result.operands.push_back(expression());
      scanner_.expect(")");
    } else {
      scanner_.expect(":");
      if (scanner_.next() != '[' && scanner_.next() != '{') scanner_.fail("expected '[' or '{'");
      result.kind = scanner_.next() == '[' ? Kind::array : Kind::cells;
      append_cells(result.operands);
    }
    return finish(start, std::move(result));
  }

  void append_cells(std::vector<Ast>& cells) {
    const Level level(*this);
    const bool is_array = scanner_.accept("[");
    if (!is_array && !scanner_.accept("{")) return cells.push_back(expression());
    for (bool first = true; !scanner_.accept(is_array ? "]" : "}"); first = false) {
      if (!first) scanner_.expect(",");
      const std::string_view own = is_array ? "" : key();
      const std::size_t start = cells.size();
      append_cells(cells);
      for (Ast& cell : std::span(cells).subspan(is_array ? cells.size() : start)) cell.key = own;
    }
  }

  /// `label:` or `{dimension:label, ...}:`
  std::string_view key() {
    const std::size_t start = scanner_.start();
    std::vector<Ast> address;
    if (scanner_.accept("{"))
      append_list("}", address);
    else
      value();
    const std::string_view text = scanner_.since(start);
    scanner_.expect(":");
    return text;
  }

  Scanner scanner_;
  bool skips_trees_;
  int depth_ = 0;
  std::int64_t terms_ = 0;
};

}  // namespace

Ast parse(std::string_view text) { return Parser(text).whole(); }

Ast parse_outline(std::string_view text) { return Parser(text, true).whole(); }

std::optional<Ast> outline_of_trees(std::string_view text) {
  std::set<std::string_view> names;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    for (end = start;
         end < text.size() && (text[end] >= 'A' ? text[end] != '[' && text[end] != ']'
                                                : text[end] >= '0' && text[end] <= '9');)
      ++end;
    const std::string_view word = text.substr(start, end - start);
    if (word.empty() || word[0] <= '9' || word == "if" || word == "in") continue;
    // Only a call with one plain argument, such as an attribute, is taken.
    if (text.substr(end).starts_with('(')) {
      end = text.find_first_of("()\",", end + 1);
      if (end == std::string_view::npos || text[end] != ')') return std::nullopt;
      ++end;
    }
    if (!is_identifier(word) || text.substr(end).starts_with('.')) return std::nullopt;
    names.insert(text.substr(start, end - start));
  }
  Ast sum{.kind = Kind::chain, .source = text, .operands = {Ast()}};
  for (const std::string_view name : names) sum.operands.push_back(parse(name));
  return sum;
}

std::vector<Ast> parse_feature_list(std::string_view text) { return Parser(text).features(); }

std::optional<FeatureRef> as_feature(std::string_view text) {
  try {
    const Ast ast = parse(text);
    FeatureRef feature = to_feature(ast);
    // A function may have the name of a keyword, and random(...) is also a rank feature.
    const bool is_operation =
        ast.kind != Kind::name && is_keyword(feature.name) && feature.name != "random";
    if (feature.is_text || is_operation || !is_identifier(feature.name)) return std::nullopt;
    return feature;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace onnx2expr::expr

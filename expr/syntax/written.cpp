#include "expr/syntax/written.h"

#include <set>
#include <span>

#include "expr/base/error.h"
#include "expr/syntax/names.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

using Kind = Written::Kind;

// Vespa's own parser overflows its stack before this.
constexpr int max_nested_terms = 1600;
constexpr std::int64_t max_terms = 20'000'000;

class WrittenParser {
 public:
  explicit WrittenParser(std::string_view text) : scanner_(text) {}

  Written whole() && {
    Written result = expression();
    scanner_.expect_end();
    return result;
  }

  std::vector<Written> features() && {
    std::vector<Written> list;
    while (!scanner_.at_end()) {
      const std::size_t start = scanner_.start();
      list.push_back(reference(start, word()));
    }
    return list;
  }

 private:
  class Level {
   public:
    explicit Level(WrittenParser& parser) : depth_(parser.depth_) {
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

  Written finish(std::size_t start, Written node) {
    if (++terms_ > max_terms) past_limit(max_terms, "terms");
    node.source = scanner_.since(start);
    return node;
  }

  Written around(std::size_t start, Kind kind, std::string_view name, Written operand) {
    Written node{.kind = kind, .name = name};
    node.operands.push_back(std::move(operand));
    return finish(start, std::move(node));
  }

  std::string_view word() {
    const std::size_t start = scanner_.start();
    scanner_.identifier();
    return scanner_.since(start);
  }

  /// Consumes a name and a colon, if they come next.
  std::string_view label() {
    Scanner ahead = scanner_;
    if (!ahead.at_word()) return {};
    ahead.identifier();
    if (!ahead.accept(":")) return {};
    const std::string_view name = word();
    scanner_.expect(":");
    return name;
  }

  void append_list(std::string_view closing, std::vector<Written>& items) {
    for (bool first = true; !scanner_.accept(closing); first = false) {
      if (!first) scanner_.expect(",");
      const std::size_t start = scanner_.start();
      const std::string_view name = label();
      items.push_back(name.empty() ? expression()
                                   : around(start, Kind::address, name, expression()));
    }
  }

  Written expression() {
    const std::size_t start = scanner_.start();
    Written left = chain();
    if (!scanner_.accept_word("in")) return left;
    Written member = around(start, Kind::member, {}, std::move(left));
    scanner_.expect("[");
    append_list("]", member.operands);
    return finish(start, std::move(member));
  }

  /// Flat, since a forest is a sum of thousands of terms.
  Written chain() {
    const std::size_t start = scanner_.start();
    Written first = value();
    const BuiltinInfo* joiner = scanner_.accept_operator();
    if (joiner == nullptr) return first;
    Written all = around(start, Kind::chain, {}, std::move(first));
    for (; joiner != nullptr; joiner = scanner_.accept_operator())
      all.operands.emplace_back(value()).joined_by = joiner->builtin;
    return finish(start, std::move(all));
  }

  Written value() {
    const Level level(*this);
    const std::size_t start = scanner_.start();
    for (const std::string_view sign : {"!", "-"}) {
      if (scanner_.accept(sign)) return around(start, Kind::prefix, sign, value());
    }
    Written result = primary(start);
    if (scanner_.next() != '[' && scanner_.next() != '{') return result;
    Written peek = around(start, Kind::peek, {}, std::move(result));
    const bool is_index = scanner_.accept("[");
    if (!is_index) scanner_.expect("{");
    append_list(is_index ? "]" : "}", peek.operands);
    for (Written& address : std::span(peek.operands).subspan(1)) {
      if (address.kind != Kind::address)
        address = around(start, Kind::address, is_index ? "[" : "{", std::move(address));
    }
    return finish(start, std::move(peek));
  }

  Written primary(std::size_t start) {
    const char next = scanner_.next();
    if (next == '"' || next == '\'')
      return finish(start, {.kind = Kind::text, .number = hash_of(scanner_.quoted())});
    if (next >= '0' && next <= '9') return number_or_name(start);
    if (scanner_.accept("$")) return finish(start, {.kind = Kind::query, .name = word()});
    if (scanner_.accept("(")) {
      Written group{.kind = Kind::group};
      append_list(")", group.operands);
      return finish(start, std::move(group));
    }
    const std::string_view name = word();
    if (name == "true" || name == "false")
      return finish(start, {.number = name == "true" ? 1. : 0});
    if (starts_type(name)) return tensor(start, name);
    Written result = reference(start, name);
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
  Written number_or_name(std::size_t start) {
    const Scanner before = scanner_;
    const double number = scanner_.number();
    const std::size_t end = start + scanner_.since(start).size();
    if (!scanner_.at_word() || scanner_.start() != end) return finish(start, {.number = number});
    const std::string_view suffix = word();
    if (suffix.size() > 1 || suffix.find_first_of("fFdD") != 0) {
      scanner_ = before;
      return reference(start, word());
    }
    return finish(start, {.number = number});
  }

  Written reference(std::size_t start, std::string_view name) {
    Written result = finish(start, {.kind = Kind::name, .name = name});
    if (scanner_.accept("(")) {
      result.kind = Kind::call;
      append_list(")", result.operands);
      result = finish(start, std::move(result));
    }
    if (!scanner_.accept(".")) return result;
    const std::size_t output = scanner_.start();
    do {
      word();
    } while (scanner_.accept("."));
    return around(start, Kind::output, scanner_.since(output), std::move(result));
  }

  void append_cases(std::vector<Written>& operands) {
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

  Written tensor(std::size_t start, std::string_view keyword) {
    scanner_.tensor_type();
    Written result{.kind = Kind::generator, .name = scanner_.since(start)};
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

  void append_cells(std::vector<Written>& cells) {
    const Level level(*this);
    const bool is_array = scanner_.accept("[");
    if (!is_array && !scanner_.accept("{")) return cells.push_back(expression());
    for (bool first = true; !scanner_.accept(is_array ? "]" : "}"); first = false) {
      if (!first) scanner_.expect(",");
      const std::string_view own = is_array ? "" : key();
      const std::size_t start = cells.size();
      append_cells(cells);
      for (Written& cell : std::span(cells).subspan(is_array ? cells.size() : start))
        cell.key = own;
    }
  }

  /// `label:` or `{dimension:label, ...}:`
  std::string_view key() {
    const std::size_t start = scanner_.start();
    std::vector<Written> address;
    if (scanner_.accept("{"))
      append_list("}", address);
    else
      value();
    const std::string_view text = scanner_.since(start);
    scanner_.expect(":");
    return text;
  }

  Scanner scanner_;
  int depth_ = 0;
  std::int64_t terms_ = 0;
};

}  // namespace

Written parse_written(std::string_view text) { return WrittenParser(text).whole(); }

std::optional<Written> outline_of_trees(std::string_view text) {
  std::set<std::string_view> names;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    for (end = start;
         end < text.size() && (text[end] >= 'A' ? text[end] != '[' && text[end] != ']'
                                                : text[end] >= '0' && text[end] <= '9');)
      ++end;
    const std::string_view word = text.substr(start, end - start);
    if (word.empty() || word[0] <= '9' || word == "if" || word == "in") continue;
    if (!is_identifier(word) || text.substr(end).starts_with('(') ||
        text.substr(end).starts_with('.'))
      return std::nullopt;
    names.insert(word);
  }
  Written sum{.kind = Kind::chain, .source = text, .operands = {Written()}};
  for (const std::string_view name : names)
    sum.operands.push_back({.kind = Kind::name, .name = name, .source = name});
  return sum;
}

std::vector<Written> parse_feature_list(std::string_view text) {
  return WrittenParser(text).features();
}

}  // namespace onnx2expr::expr

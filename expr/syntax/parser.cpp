#include "expr/syntax/parser.h"

#include <algorithm>
#include <ranges>

#include "expr/base/error.h"
#include "expr/syntax/scanner.h"

namespace onnx2expr::expr {
namespace {

// The parser and the evaluator recurse over the text's structure.
constexpr int max_nesting = 1500;
// A literal may leave out cells, which are then zeros. This many may be left out in all.
constexpr std::int64_t max_omitted_cells = std::int64_t{1} << 20;

class Parser {
 public:
  Parser(Graph& graph, std::string_view text, const TypeLookup& lookup)
      : graph_(graph),
        scanner_(text),
        lookup_(lookup),
        cells_left_(max_omitted_cells + std::ssize(text)) {}

  Parsed run() && {
    const bool enclosed = scanner_.next() == '(';
    const Id root = expression();
    scanner_.expect_end();
    const Node& node = graph_[root];
    const bool is_operator =
        node.op == Op::sum ||
        (node.op == Op::call && info(node.builtin()).notation == Notation::infix);
    const bool holds_ifs = is_operator && std::ranges::any_of(node.children, [&](Id child) {
                             return graph_[child].op == Op::branch;
                           });
    if (node.type->is_scalar() && (node.op == Op::branch || (holds_ifs && !enclosed))) {
      hazards_.emplace_back("a function is an if, or an operator on one, outside parentheses");
    }
    return {root, std::move(hazards_)};
  }

 private:
  /// The names that are visible: inside a lambda, only its arguments and its own generators.
  struct Scope {
    bool is_lambda = false;
    std::vector<std::pair<std::string, Id>> locals = {};
  };

  void descend() {
    if (++depth_ > max_nesting) scanner_.fail("the expression is nested too deeply");
  }

  Id expression() {
    int operators = 0;
    const Id result = binary(0, operators);
    if (operators > 1) hazards_.emplace_back("operators are chained without parentheses");
    return result;
  }

  Id binary(int min_precedence, int& operators) {
    const int outer_depth = depth_;
    descend();
    Id left = unary();
    while (true) {
      if (min_precedence <= info(Builtin::equal).precedence && scanner_.accept_word("in")) {
        scanner_.expect("[");
        left = graph_.member(left, list("]"));
      } else if (const BuiltinInfo* found = scanner_.accept_operator(min_precedence)) {
        const int tighter = found->precedence + (found->builtin == Builtin::caret ? 0 : 1);
        const Id right = binary(tighter, operators);
        left = found->builtin == Builtin::add ? additions(left, right, operators)
                                              : graph_.call(found->builtin, {left, right});
      } else {
        depth_ = outer_depth;
        return left;
      }
      ++operators;
      descend();
    }
  }

  /// A sum of trees is one flat node, because it can have thousands of terms.
  Id additions(Id first, Id second, int& operators) {
    const auto is_tree = [&](Id id) {
      return graph_[id].op == Op::branch && graph_.type(id).is_scalar();
    };
    if (!is_tree(first) || !is_tree(second)) return graph_.call(Builtin::add, {first, second});
    Ids trees = {first, second};
    while (scanner_.accept("+")) {
      const Id term = binary(info(Builtin::multiply).precedence, operators);
      if (!is_tree(term)) {
        ++operators;
        return graph_.call(Builtin::add, {graph_.sum(std::move(trees)), term});
      }
      trees.push_back(term);
    }
    return graph_.sum(std::move(trees));
  }

  Id unary() {
    const bool negate = scanner_.accept("-");
    if (negate || scanner_.accept("!")) {
      descend();
      const Id operand = unary();
      if (negate && graph_[operand].op == Op::number) {
        return graph_.number(-graph_[operand].number());
      }
      return graph_.call(negate ? Builtin::negate : Builtin::logical_not, {operand});
    }
    Id result = primary();
    while (scanner_.accept("{")) {
      descend();
      result = peek(result);
    }
    return result;
  }

  Id primary() {
    const char next = scanner_.next();
    if (next >= '0' && next <= '9') return graph_.number(scanner_.number());
    if (next == '"' || next == '\'') {
      hazards_.emplace_back("a string literal is used in place of its hash");
      return graph_.number(hash_of(scanner_.quoted()));
    }
    if (scanner_.accept("(")) return closed(expression());
    const std::string name = scanner_.identifier();
    if (name == "true" || name == "false") return graph_.number(name == "true" ? 1 : 0);
    if (name == "tensor") return tensor();
    if (scanner_.next() == '(') {
      if (const std::optional<Id> result = call(name)) return *result;
    }
    return reference(name);
  }

  Id closed(Id result) {
    scanner_.expect(")");
    return result;
  }

  Ids list(std::string_view closing) {
    Ids items;
    while (!scanner_.accept(closing)) {
      if (!items.empty()) scanner_.expect(",");
      items.push_back(expression());
    }
    return items;
  }

  Id leading_argument() {
    const Id result = expression();
    scanner_.expect(",");
    return result;
  }

  std::optional<Id> call(const std::string& name) {
    const auto builtin = std::ranges::find(builtins(), name, &BuiltinInfo::spelling);
    if (builtin != builtins().end()) {
      scanner_.expect("(");
      return graph_.call(builtin->builtin, list(")"));
    }
    using Form = std::pair<std::string_view, Id (Parser::*)(Id)>;
    static constexpr Form forms[] = {{"if", &Parser::branch},
                                     {"map", &Parser::map},
                                     {"join", &Parser::join},
                                     {"merge", &Parser::merge},
                                     {"reduce", &Parser::reduce},
                                     {"rename", &Parser::rename},
                                     {"concat", &Parser::concat},
                                     {"cell_cast", &Parser::cell_cast},
                                     {"map_subspaces", &Parser::map_subspaces},
                                     {"filter_subspaces", &Parser::filter_subspaces},
                                     {"cell_order", &Parser::cell_order}};
    const auto* form = std::ranges::find(forms, name, &Form::first);
    if (form == std::end(forms)) return std::nullopt;
    scanner_.expect("(");
    return closed((this->*form->second)(leading_argument()));
  }

  Id branch(Id condition) {
    const Id if_true = leading_argument();
    return graph_.branch(condition, if_true, expression());
  }

  Id map(Id tensor) { return graph_.map(tensor, lambda({Type()})); }

  Id map_subspaces(Id tensor) {
    return graph_.map_subspaces(tensor, lambda({graph_.type(tensor).dense_part()}));
  }

  Id filter_subspaces(Id tensor) {
    return graph_.filter_subspaces(tensor, lambda({graph_.type(tensor).dense_part()}));
  }

  Id cell_order(Id tensor) { return graph_.cell_order(tensor, aggregator()); }

  Aggregator aggregator() {
    const std::optional<Aggregator> found = aggregator_named(scanner_.identifier());
    if (!found) scanner_.fail("expected an aggregator");
    return *found;
  }

  Id join(Id left) {
    const Id right = leading_argument();
    return graph_.join(left, right, lambda({Type(), Type()}));
  }

  Id merge(Id left) {
    const Id right = leading_argument();
    return graph_.merge(left, right, lambda({Type(), Type()}));
  }

  Id reduce(Id tensor) {
    const Aggregator kind = aggregator();
    Names dimensions;
    while (scanner_.accept(",")) dimensions.push_back(scanner_.identifier());
    return graph_.reduce(tensor, kind, std::move(dimensions));
  }

  Id rename(Id tensor) {
    Names from = names();
    scanner_.expect(",");
    return graph_.rename(tensor, std::move(from), names());
  }

  Id concat(Id left) {
    const Id right = leading_argument();
    return graph_.concat(left, right, scanner_.identifier());
  }

  Id cell_cast(Id tensor) {
    const std::optional<CellType> cell = cell_type_named(scanner_.identifier());
    if (!cell) scanner_.fail("expected a cell type");
    return graph_.cell_cast(tensor, *cell);
  }

  Names names() {
    if (!scanner_.accept("(")) return {scanner_.identifier()};
    Names result = {scanner_.identifier()};
    while (scanner_.accept(",")) result.push_back(scanner_.identifier());
    scanner_.expect(")");
    return result;
  }

  Id lambda(const std::vector<Type>& argument_types) {
    scanner_.expect("f");
    const Names arguments = names();
    if (arguments.size() != argument_types.size()) {
      scanner_.fail(fmt::format("expected a lambda of {} argument(s)", argument_types.size()));
    }
    Scope inner{.is_lambda = true};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      inner.locals.emplace_back(arguments[i],
                                graph_.argument(static_cast<int>(i), argument_types[i]));
    }
    Scope outer = std::exchange(scope_, std::move(inner));
    scanner_.expect("(");
    const Id body = closed(expression());
    scope_ = std::move(outer);
    return body;
  }

  Id reference(const std::string& name) {
    for (const auto& [local, id] : std::views::reverse(scope_.locals)) {
      if (local == name) return id;
    }
    const std::string suffix = scanner_.feature_suffix();
    // This is how deployment spells a call to a function.
    const bool is_wrapped = name == "rankingExpression" && suffix.ends_with(')');
    std::string text = is_wrapped ? suffix.substr(1, suffix.size() - 2) : name + suffix;
    if (scope_.is_lambda) scanner_.fail(fmt::format("a lambda cannot see '{}'", text));
    const Type* type = lookup_(text);
    if (type == nullptr) scanner_.fail(fmt::format("'{}' is not defined", text));
    return graph_.reference(std::move(text), *type);
  }

  Id index() {
    if (scanner_.accept("(")) return closed(expression());
    const char next = scanner_.next();
    if (next == '"' || next == '\'') return graph_.key(scanner_.quoted());
    if (next > '9') return graph_.key(scanner_.identifier());
    return graph_.number(static_cast<double>(scanner_.integer()));
  }

  Id peek(Id tensor) {
    Names dimensions;
    Ids indices;
    do {
      dimensions.push_back(scanner_.identifier());
      scanner_.expect(":");
      indices.push_back(index());
    } while (scanner_.accept(","));
    scanner_.expect("}");
    return graph_.peek(tensor, std::move(dimensions), indices);
  }

  Id tensor() {
    Names written;
    const Type type = scanner_.tensor_type(&written);
    if (scanner_.accept("(")) {
      for (const std::string& name : written) {
        scope_.locals.emplace_back(name, graph_.variable(name));
      }
      const Id body = closed(expression());
      scope_.locals.resize(scope_.locals.size() - written.size());
      return graph_.generate(type, body);
    }
    scanner_.expect(":");
    cells_left_ -= type.size();
    if (!type.is_dense() || cells_left_ < 0) {
      scanner_.fail("only dense literals of moderate size are supported");
    }
    Ids cells(static_cast<std::size_t>(type.size()), graph_.number(0));
    if (scanner_.next() == '{') {
      addressed_cells(type, cells);
    } else {
      nested_cells(type, written, 0, cells);
    }
    return graph_.literal(type, std::move(cells));
  }

  void nested_cells(const Type& type, std::span<const std::string> dimensions, std::int64_t offset,
                    Ids& cells) {
    if (dimensions.empty()) {
      cells[offset] = expression();
      return;
    }
    descend();
    scanner_.expect("[");
    const std::int64_t stride = type.stride(dimensions[0]);
    for (std::int64_t i = 0; !scanner_.accept("]"); ++i) {
      if (i > 0) scanner_.expect(",");
      if (i == type.find(dimensions[0])->size) scanner_.fail("too many cells");
      nested_cells(type, dimensions.subspan(1), offset + (i * stride), cells);
    }
    --depth_;
  }

  /// `{{d0:0,d1:1}:value, ...}`, which is how deployment prints a literal.
  void addressed_cells(const Type& type, Ids& cells) {
    scanner_.expect("{");
    do {
      std::int64_t offset = 0;
      scanner_.expect("{");
      for (Names left = type.names(); !left.empty(); scanner_.expect(left.empty() ? "}" : ",")) {
        const std::string name = scanner_.identifier();
        scanner_.expect(":");
        const std::int64_t index = scanner_.integer();
        if (std::erase(left, name) == 0 || index >= type.find(name)->size) {
          scanner_.fail("the address is outside the tensor");
        }
        offset += index * type.stride(name);
      }
      scanner_.expect(":");
      cells[offset] = expression();
    } while (scanner_.accept(","));
    scanner_.expect("}");
  }

  Graph& graph_;
  Scanner scanner_;
  const TypeLookup& lookup_;
  std::int64_t cells_left_;
  Scope scope_;
  int depth_ = 0;
  std::vector<std::string> hazards_;
};

}  // namespace

Parsed parse(Graph& graph, std::string_view text, const TypeLookup& lookup) {
  return Parser(graph, text, lookup).run();
}

}  // namespace onnx2expr::expr

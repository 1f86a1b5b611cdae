#include "expr/syntax/portability.h"

#include <algorithm>
#include <set>
#include <utility>

#include "expr/syntax/limits.h"
#include "expr/syntax/names.h"
#include "expr/syntax/parsed_program.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {

namespace {

class PortabilityChecker {
 public:
  explicit PortabilityChecker(const Graph& graph) : graph_(graph) {}

  /// The hazards of one function. Functions must be given in dependency order.
  std::set<std::string> check(const Function& function, Id root);

 private:
  struct Context {
    bool in_lambda = false;
    bool is_condition = false;
    bool is_overwritten = false;
    int levels = 0;
    int braces = 0;
  };

  /// For the spellings that leave no trace in the graph.
  void check_syntax(const Ast& whole);
  void check_outer_parentheses(const Function& function, const Node& root);
  void visit(Id id, Context context);
  void check_call(const Node& node, bool in_lambda);
  void check_reference(const std::string& name, bool is_overwritten);
  bool is_constant(Id id) const;
  /// Whether the container holds it as a plain double, which an operator on it overwrites.
  bool is_plain_double(Id id) const;
  bool is_safe_in_set_test(Id id) const;

  const Graph& graph_;
  std::unordered_map<std::string, Id> functions_;
  /// For each function that is a plain double and has been read, whether it was overwritten.
  std::unordered_map<std::string, bool> doubles_read_;
  std::set<std::string> doubles_;
  std::set<std::string> hazards_;
};

std::set<std::string> PortabilityChecker::check(const Function& function, Id root) {
  check_syntax(parse_outline(function.expression));
  check_outer_parentheses(function, graph_[root]);
  visit(root, {});
  functions_[function.name] = root;
  if (is_plain_double(root)) doubles_.insert(function.name);
  return std::exchange(hazards_, {});
}

void PortabilityChecker::check_syntax(const Ast& whole) {
  const auto is_added_tree = [](const Ast& term) {
    return term.name == "if" && term.joined_by == Builtin::add;
  };
  visit_parts(whole, [&](const Ast& part) {
    if (part.kind == Ast::Kind::unparsed) check_syntax(parse(part.source));
    if (part.kind == Ast::Kind::text)
      hazards_.emplace("a string literal is used in place of its hash");
    if (part.kind == Ast::Kind::chain && part.operands.size() > 2 &&
        !(std::all_of(part.operands.begin(), part.operands.end() - 1, is_added_tree) &&
          part.operands.back().joined_by == Builtin::add))
      hazards_.emplace("operators are chained without parentheses");
    // A quoted label, or a quoted argument of a feature, is not hashed.
    const bool is_label =
        part.kind == Ast::Kind::address && part.operands[0].kind == Ast::Kind::text;
    const bool is_feature = part.kind == Ast::Kind::call && !is_keyword(part.name);
    return !is_label && !is_feature;
  });
}

void PortabilityChecker::check_outer_parentheses(const Function& function, const Node& root) {
  const bool is_operator = root.op == Op::sum || (root.op == Op::call &&
                                                  info(root.builtin()).notation == Notation::infix);
  const bool holds_ifs = is_operator && std::ranges::any_of(root.children, [&](Id child) {
                           return graph_[child].op == Op::branch;
                         });
  if (root.type->is_scalar() &&
      (root.op == Op::branch || (holds_ifs && !function.expression.starts_with('('))))
    hazards_.emplace("a function is an if, or an operator on one, outside parentheses");
}

void PortabilityChecker::visit(Id id, Context context) {
  const Node& node = graph_[id];
  if (node.op == Op::call) check_call(node, context.in_lambda);
  if (node.op == Op::reference) check_reference(node.names[0], context.is_overwritten);
  if (node.op == Op::member) {
    if (!context.is_condition) hazards_.emplace("'in' is not the whole condition of an if");
    if (!context.in_lambda && !is_safe_in_set_test(node.operand())) {
      hazards_.emplace(
          "'in' tests something other than arithmetic or a function of the form 0 + f");
    }
  }
  if (node.op == Op::branch && !context.in_lambda) {
    if (!graph_.type(node.condition()).is_scalar()) hazards_.emplace("an if tests a tensor");
    if (is_constant(node.condition())) hazards_.emplace("an if tests a constant");
  }
  if (node.op == Op::peek) {
    if (graph_[node.operand()].op == Op::peek) hazards_.emplace("two peeks follow each other");
    if (++context.braces > limits::braces_per_function) hazards_.emplace("peeks nest too deeply");
  }
  const bool is_tensor_operation = !node.children.empty() && !node.type->is_scalar();
  if (is_tensor_operation && ++context.levels > limits::levels_per_function) {
    hazards_.emplace("tensor operations nest too deeply");
  }
  for (std::size_t i = 0; const Id child : node.children) {
    Context inner = context;
    inner.in_lambda |= i >= node.operands().size() && node.op != Op::map_subspaces &&
                       node.op != Op::filter_subspaces;
    inner.is_condition = node.op == Op::branch && i == 0;
    // The container computes arithmetic in its first operand, but a comparison in a new value.
    inner.is_overwritten = node.op == Op::call && !is_relation(node.builtin()) && i == 0;
    visit(child, inner);
    ++i;
  }
}

void PortabilityChecker::check_call(const Node& node, bool in_lambda) {
  const Builtin builtin = node.builtin();
  const Node& left = graph_[node.left()];
  const Node& right = graph_[node.right()];
  if (builtin == Builtin::caret) hazards_.emplace("'^' is used in place of pow");
  if (builtin == Builtin::approximately) hazards_.emplace("'~=' has two different tolerances");
  if (info(builtin).notation == Notation::prefix && left.is_call(builtin)) {
    hazards_.emplace("a prefix operator is doubled");
  }
  if (in_lambda || node.children.size() == 1) return;

  if (builtin == Builtin::logical_and || builtin == Builtin::logical_or) {
    hazards_.emplace("'&&' or '||' is used outside a lambda");
  }
  if (builtin == Builtin::max || builtin == Builtin::min)
    hazards_.emplace("max or min loses NaN outside a lambda");
  if (left.type->is_scalar() && !right.type->is_scalar()) {
    hazards_.emplace("a scalar stands left of a tensor");
  }
  if (node.type->is_scalar() && is_ordering(builtin) && !is_constant(node.right())) {
    hazards_.emplace("scalars are compared with no number on the right");
  }
  if (is_relation(builtin) && right.op == Op::number &&
      store_in(left.type->cell(), right.number()) != right.number())
    hazards_.emplace("a tensor is compared with a number that its cells cannot hold");
  const auto is_zero = [](const Node& side) { return side.op == Op::number && side.number() == 0; };
  if ((builtin == Builtin::multiply && (is_zero(left) || is_zero(right))) ||
      (builtin == Builtin::divide && is_zero(left))) {
    hazards_.emplace("deployment folds a product with zero to the scalar 0");
  }
  if (info(builtin).notation == Notation::infix && is_constant(node.left()) &&
      is_constant(node.right())) {
    hazards_.emplace("deployment folds an operator between constants");
  }
}

void PortabilityChecker::check_reference(const std::string& name, bool is_overwritten) {
  if (!doubles_.contains(name)) return;
  const auto [earlier, is_first] = doubles_read_.try_emplace(name, is_overwritten);
  if (!is_first && (earlier->second || is_overwritten))
    hazards_.emplace("the container overwrites " + name + ", which is read again");
}

bool PortabilityChecker::is_plain_double(Id id) const {
  while (graph_[id].op == Op::call) id = graph_[id].left();
  const Node& first = graph_[id];
  if (first.op == Op::reference) return doubles_.contains(first.names[0]);
  return first.op == Op::sum || (first.op == Op::branch && first.type->is_scalar());
}

bool PortabilityChecker::is_constant(Id id) const {
  const Node& node = graph_[id];
  return node.op == Op::number ||
         (node.op == Op::call &&
          std::ranges::all_of(node.children, [&](Id child) { return is_constant(child); }));
}

bool PortabilityChecker::is_safe_in_set_test(Id id) const {
  const auto body_of = [&](Id reference) -> const Node* {
    if (graph_[reference].op != Op::reference) return nullptr;
    const auto found = functions_.find(graph_[reference].names[0]);
    return found == functions_.end() ? nullptr : &graph_[found->second];
  };
  if (graph_[id].op == Op::call) return true;
  const Node* body = body_of(id);

  return body != nullptr && body->is_call(Builtin::add) && graph_[body->left()].op == Op::number &&
         body_of(body->right()) != nullptr;
}

}  // namespace

std::vector<std::string> portability_hazards(const Program& program) {
  const ParsedProgram parsed(program);
  PortabilityChecker checker(parsed.graph);
  std::vector<std::string> all;
  for (std::size_t i = 0; const Function& function : program.functions) {
    for (const std::string& hazard : checker.check(function, parsed.functions[i++].root))
      all.push_back(function.name + ": " + hazard);
  }
  return all;
}

}  // namespace onnx2expr::expr

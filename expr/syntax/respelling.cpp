#include "expr/syntax/respelling.h"

#include <cmath>
#include <map>

#include "expr/base/error.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/names.h"

namespace onnx2expr::expr {
namespace {

Term if_then(Term condition, Term if_true, Term if_false) {
  return condition.at(condition.graph().branch(condition.id(), if_true.id(), if_false.id()));
}

Term respelled_call(Term call) {
  const Term x = call.left();
  const Term y = call.right();
  switch (call->builtin()) {
    case Builtin::caret: return binary(Builtin::pow, x, y);
    case Builtin::approximately:
      throw bad_expression(
          "'~=' has another tolerance in each engine of Vespa; write fabs(a - b) < 1e-6");
    // The backend gives the first operand where either is NaN, and the container NaN.
    case Builtin::max: return y->op == Op::number ? call : if_then(x < y, y, x);
    case Builtin::min: return y->op == Op::number ? call : if_then(y < x, y, x);
    case Builtin::negate: return x * -1;
    case Builtin::logical_not: return binary(Builtin::equal, x, 0);
    default: return call;
  }
}

Term respelled_lambda(Term body) {
  const bool is_scalar_operation =
      body->op == Op::call || body->op == Op::branch || body->op == Op::member;
  if (body->op == Op::number || body->op == Op::argument) return body;
  if (body->op == Op::map || body->op == Op::join) {
    Ids operands;
    for (const Id operand : body->operands())
      operands.push_back(respelled_lambda(body.at(operand)).id());
    return with_arguments(respelled_lambda(body.body()), operands);
  }
  if (!is_scalar_operation)
    throw bad_expression("a lambda can use only its own arguments and numbers");
  Ids children;
  for (const Id child : body->children) children.push_back(respelled_lambda(body.at(child)).id());
  const Term term = body.at(body.graph().with_children(body.id(), std::move(children)));
  // Deployment drops the parentheses around `in`.
  if (term->op == Op::member) return if_then(term, term.number(1), term.number(0));
  return term->op == Op::call ? respelled_call(term) : term;
}

class Respeller {
 public:
  explicit Respeller(bool is_in_lambda = false) : is_in_lambda_(is_in_lambda) {}

  Term operator()(Term written) {
    if (const auto known = done_.find(written.id()); known != done_.end())
      return written.at(known->second);
    const Term result = respell(written);
    done_[written.id()] = result.id();
    return result;
  }

 private:
  Term respell(Term written) {
    Graph& graph = written.graph();
    const bool is_named =
        written->op == Op::reference || written->op == Op::function || written->op == Op::constant;
    if (is_named && is_in_lambda_)
      throw bad_expression("a lambda can use only its own arguments and numbers");
    if (is_named) return written;
    if (written->op == Op::label && !is_plain_label(written->names[0]))
      throw bad_expression("Vespa cannot deploy the label '{}' in an expression",
                           written->names[0]);
    Ids children = written->children;
    for (Id& operand : std::span(children).first(written->operands().size()))
      operand = (*this)(written.at(operand)).id();
    const Term term = written.at(graph.with_children(written.id(), children));
    switch (term->op) {
      case Op::call:
      case Op::map:
      case Op::join: return cellwise(formula_of(term), term->operands(), term.type());
      case Op::member:
        children[0] = graph.argument(0);
        return cellwise(term.at(graph.member(children[0], {children.begin() + 1, children.end()})),
                        term->operands().first(1), term.type());
      case Op::branch: {
        const Term condition = term.at(term->condition());
        return choice(sum_over(condition, condition.type().names()), term.at(term->if_true()),
                      term.at(term->if_false()));
      }
      case Op::peek: return with_safe_indices(term);
      case Op::merge: children.back() = respelled_lambda(term.body()).id(); break;
      case Op::map_subspaces:
      case Op::filter_subspaces:
        // The backend knows unpack_bits by its very form.
        if (term.body()->op == Op::generate && term.body().body()->is_call(Builtin::bit))
          return term;
        children.back() = Respeller(true)(term.body()).id();
        break;
      default: break;
    }
    return term.at(graph.with_children(term.id(), std::move(children)));
  }

  static Term cellwise(Term body, std::span<const Id> operands, const Type& type) {
    Graph& graph = body.graph();
    Ids given(operands.begin(), operands.end());
    // Java's checker lets a function of small cells keep their type.
    if (given.size() == 1) given[0] = cast_cells(graph, given[0], type.cell());
    return body.at(
        cast_cells(graph, apply_folding(respelled_lambda(body), given).id(), type.cell()));
  }

  /// The backend reads zeros at a negative index, where the container throws.
  static Term with_safe_indices(Term peek) {
    Ids indices(peek->indices().begin(), peek->indices().end());
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Term index = peek.at(indices[i]);
      const Dimension& dimension = *peek.operand().type().find(peek->names[i]);
      if (index->op == Op::label || index->op == Op::variable) continue;
      if (dimension.is_mapped() && index->op == Op::number)
        indices[i] = peek.graph().key(fmt::format("{:.0f}", std::trunc(index->number()) + 0));
      if (dimension.is_mapped()) continue;
      const Term a = peek.argument();
      indices[i] =
          index->op == Op::number
              ? peek.graph().number(std::trunc(index->number()) + 0)
              : map(index, if_then(a > -1, a, a.number(static_cast<double>(dimension.size)))).id();
    }
    return peek.at(peek.graph().peek(peek->operand(), peek->names, indices));
  }

  bool is_in_lambda_;
  std::map<Id, Id> done_;
};

}  // namespace

Term respelled(Term written) { return Respeller()(written); }

}  // namespace onnx2expr::expr

#include "expr/optimize/container.h"

#include <limits>

namespace onnx2expr::expr {
namespace {

Term as_lambda(Term call) {
  Graph& graph = call.graph();
  const bool is_literal = call.right()->op == Op::number;
  const bool reads_two = call.right() != call.left() && !is_literal;
  Ids arguments = {graph.argument(0)};
  if (call->operands().size() == 2)
    arguments.push_back(is_literal ? call->right() : graph.argument(reads_two ? 1 : 0));
  const Id body = graph.call(call->builtin(), arguments);
  return call.at(reads_two ? graph.join(call->left(), call->right(), body)
                           : graph.map(call->left(), body));
}

Term with_guarded_erf(Term body) {
  Ids children = body->children;
  for (Id& child : children) child = with_guarded_erf(body.at(child)).id();
  const Term term = body.at(body.graph().with_children(body.id(), std::move(children)));
  if (!term->is_call(Builtin::erf)) return term;
  const Term nan = term.number(std::numeric_limits<double>::quiet_NaN());
  return term.at(
      term.graph().branch(Term::call(Builtin::is_nan, {term.operand()}).id(), nan.id(), term.id()));
}

}  // namespace

Ids protect_shared_doubles(Walk walk) {
  std::vector<bool> is_double(walk.graph().size());
  return walk.run([&](Term term) {
    const Node& old = walk.graph()[walk.original()];
    const bool follows_left = old.op == Op::call || old.op == Op::function;
    const bool chooses = old.op == Op::branch && !old.open && old.type->is_scalar();
    is_double[walk.original()] =
        old.op == Op::forest || chooses || (follows_left && is_double[old.left()]);
    const bool overwrites =
        old.op == Op::call && is_double[old.left()] && walk.is_shared(term.left());
    return overwrites ? as_lambda(term) : term;
  });
}

Ids keep_nan_from_erf(Walk walk) {
  return walk.run([](Term term) {
    if (term->is_call(Builtin::erf))
      return map(term.operand(), with_guarded_erf(erf(term.argument())));
    if (term->op != Op::map && term->op != Op::join && term->op != Op::merge) return term;
    Ids children = term->children;
    children.back() = with_guarded_erf(term.body()).id();
    return term.at(term.graph().with_children(term.id(), std::move(children)));
  });
}

}  // namespace onnx2expr::expr

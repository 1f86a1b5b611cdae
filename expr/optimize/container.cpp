#include "expr/optimize/container.h"

#include <cmath>
#include <limits>

#include "expr/mapped/forms.h"
#include "expr/syntax/division.h"
#include "expr/syntax/forms.h"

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

/// The container's `erf` of NaN never returns, and its `pow` of 1 is NaN for an exponent that is
/// not finite.
bool needs_guard(Term term) {
  return term->is_call(Builtin::erf) ||
         (term->is_call(Builtin::pow) && term.right()->op != Op::number);
}

Term with_guards(Term body) {
  Graph& graph = body.graph();
  Ids children = body->children;
  for (Id& child : children) child = with_guards(body.at(child)).id();
  const Term term = body.at(graph.with_children(body.id(), std::move(children)));
  if (!needs_guard(term)) return term;
  const auto unless = [&](Term condition, double value, Term usual) {
    return term.at(graph.branch(condition.id(), graph.number(value), usual.id()));
  };
  const Term x = term.left();
  if (term->is_call(Builtin::erf))
    return unless(Term::call(Builtin::is_nan, {x}), std::numeric_limits<double>::quiet_NaN(), term);
  if (x->op == Op::number && std::fabs(x->number()) != 1) return term;
  const Term is_infinite = fabs(term.right()) > std::numeric_limits<double>::max();
  return unless(binary(Builtin::equal, x, 1), 1,
                unless(binary(Builtin::equal, x, -1) && is_infinite, 1, term));
}

Term with_guarded_functions(Term term) {
  if (needs_guard(term)) {
    const Ids operands(term->operands().begin(), term->operands().end());
    return term->open ? term
                      : term.at(apply(term.graph(), with_guards(formula_of(term)).id(), operands));
  }
  if (term->op != Op::map && term->op != Op::join && term->op != Op::merge) return term;
  Ids children = term->children;
  children.back() = with_guards(term.body()).id();
  return term.at(term.graph().with_children(term.id(), std::move(children)));
}

/// The container gives wrong cells for a dense and a mapped tensor that share a dimension, and that
/// each have one of their own. It is right once the dense one is repeated for each label.
Term with_safe_join(Term term) {
  if (!term->is_cellwise() || term.left().type().is_dense() == term.right().type().is_dense())
    return term;
  const bool is_dense_left = term.left().type().is_dense();
  const Term dense = is_dense_left ? term.left() : term.right();
  const Term mapped = is_dense_left ? term.right() : term.left();
  const auto is_shared = [&](const Dimension& each) {
    return mapped.type().find(each.name) != nullptr;
  };
  const std::vector<Dimension>& dimensions = dense.type().dimensions();
  if (std::ranges::none_of(dimensions, is_shared) || std::ranges::all_of(dimensions, is_shared))
    return term;
  Graph& graph = term.graph();
  const Id repeated = graph.join(keys_of(mapped).id(), dense.id(), graph.argument(1));
  const Ids operands = is_dense_left ? Ids{repeated, mapped.id()} : Ids{mapped.id(), repeated};
  return term.at(apply(graph, formula_of(term).id(), operands));
}

/// Deployment drops the quotes of a label, and the container then reads `007` as 7 and `true` as 1.
/// A constant keeps its labels, so the product with one selects what the peek would.
Term with_safe_labels(Term term) {
  if (term->op != Op::peek) return term;
  Graph& graph = term.graph();
  Term source = term.operand();
  Names names;
  Ids indices;
  for (std::size_t i = 0; i < term->names.size(); ++i) {
    const Term index = term.at(term->indices()[i]);
    const std::string& name = term->names[i];
    if (index->op == Op::label) {
      const Term one = ones_for(graph, index->names, name, source.type().decayed().cell());
      source = sum_over(source * one, {name});
    } else {
      names.push_back(name);
      indices.push_back(index.id());
    }
  }
  if (source == term.operand()) return term;
  const Id rest = names.empty() ? source.id() : graph.peek(source.id(), names, indices);
  return term.at(cast_cells(graph, rest, term.type().cell()));
}

}  // namespace

Ids protect_shared_doubles(Walk walk) {
  std::vector<bool> is_double(walk.graph().size());
  const Ids originals = walk.roots();
  Ids roots = walk.run([&](Term term) {
    const Node& old = walk.graph()[walk.original()];
    const bool follows_left = old.op == Op::call || old.op == Op::function;
    const bool chooses = old.op == Op::branch && !old.open && old.type->is_scalar();
    is_double[walk.original()] =
        old.op == Op::forest || chooses || (follows_left && is_double[old.left()]);
    const bool overwrites = old.op == Op::call && !is_relation(old.builtin()) &&
                            is_double[old.left()] && walk.is_shared(term.left());
    return overwrites ? as_lambda(term) : term;
  });
  // The user's own expressions may read a root twice.
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const Term root(walk.graph(), roots[i]);
    if (is_double[originals[i]] && root->dependencies.has(Dependency::container))
      roots[i] = map(root, root.argument()).id();
  }
  return roots;
}

Optimized for_container(Graph& graph, Optimized optimized, const Target& target) {
  const Division division(graph, optimized.roots);
  Walk walk(graph, optimized.roots);
  optimized.roots = walk.run([&](Term term) {
    const Term finite = with_guarded_functions(term);
    const Term safe = with_safe_labels(with_safe_join(finite));
    // Those two forms are slow in the backend.
    const Term chosen =
        target.placed == Placed::in_container || division.may_be_in_container(walk.original())
            ? safe
        : target.may_run_in_container(term.node()) ? finite
                                                   : term;
    optimized.is_backend_only |= chosen != safe;
    return chosen;
  });
  return optimized;
}

}  // namespace onnx2expr::expr

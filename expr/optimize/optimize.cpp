#include "expr/optimize/optimize.h"

namespace onnx2expr::expr {
namespace {

/// Chooses one form of each Op::either.
///
/// Vespa computes scalars in double and has no half-precision arithmetic, so it carries more digits
/// than the model. That is harmless until a comparison or a cast turns the last digit into a
/// different answer. Only the values that feed such a step take their slower, rounded form.
Ids settle_rounding(Walk walk) {
  // Before a sum the last digit cannot be kept, because no two engines add in the same order.
  const std::vector<bool> feeds_step = walk.feeding_steps([&](const Node& node) {
    const bool adds = node.is_reduce(Aggregator::sum) || node.is_reduce(Aggregator::avg);
    return !adds || walk.graph().type(node.operand()).size() == node.type->size();
  });
  return walk.run([&](Term term) {
    if (term->op != Op::either) return term;
    return term.at(feeds_step[walk.original()] ? term->rounded() : term->plain());
  });
}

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

/// Puts arithmetic on a forest's score in a lambda, if the score has other users.
///
/// The container computes `f * 2` or `exp(f)` in place, in the value that it keeps for the function
/// `f`, when that value is a plain double. It holds all other scalars as tensors.
Ids protect_shared_doubles(Walk walk) {
  std::vector<bool> is_double(walk.graph().size());
  return walk.run([&](Term term) {
    const Node& old = walk.graph()[walk.original()];
    const bool follows_left = old.op == Op::call || old.op == Op::function;
    is_double[walk.original()] = old.op == Op::forest || (follows_left && is_double[old.left()]);
    const bool overwrites =
        old.op == Op::call && is_double[old.left()] && walk.is_shared(term.left());
    return overwrites ? as_lambda(term) : term;
  });
}

}  // namespace

std::vector<Rules> stages_of(Optimization level) {
  if (level == Optimization::none) return {};
  const Rules series = level == Optimization::container ? Rules() : series_rules();
  // Each would hide from those before it what they look for.
  std::vector<Rules> stages = {narrowing_rules(),     reading_rules(), folding_rules(),
                               reassociation_rules(), forest_rules(),  merging_rules(),
                               splitting_rules(),     table_rules(),   merging_rules(),
                               small_table_rules(),   pooling_rules(), layout_rules(),
                               reading_rules(),       series,          activation_rules(),
                               fusion_rules()};
  for (Rules& rules : stages) {
    std::erase_if(rules, [&](const Rule& rule) {
      return includes(rule.changes, Changes::nan_in_container) && level != Optimization::backend;
    });
  }
  return stages;
}

Optimized optimize(Graph& graph, const Ids& roots, const Target& target) {
  const Ids settled = graph.contains(Op::either) ? settle_rounding({graph, roots}) : roots;
  Optimized result = rewrite(graph, settled, stages_of(target.level), target);
  if (graph.contains(Op::exact)) {
    result.roots = Walk(graph, result.roots).run([](Term term) {
      return term->op == Op::exact ? term.operand() : term;
    });
  }
  if (graph.contains(Op::forest)) result.roots = protect_shared_doubles({graph, result.roots});
  return result;
}

}  // namespace onnx2expr::expr

#include "expr/optimize/optimize.h"

#include "expr/eval/interpreter.h"
#include "expr/forests/serve.h"
#include "expr/optimize/container.h"
#include "expr/optimize/sealing.h"
#include "expr/syntax/forms.h"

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

/// A marker or a rule may have left a number, which needs another spelling or can be folded.
Ids without_markers(Walk walk) {
  return walk.run([&](Term term) {
    if (term->op == Op::exact || term->op == Op::verbatim) return term.operand();
    if (term->op != Op::call || term->open) return term;
    const auto count_numbers = [&](const Node& node) {
      return std::ranges::count(node.children, Op::number, [&](Id id) { return term.at(id)->op; });
    };
    const auto numbers = count_numbers(term.node());
    if (numbers == std::ssize(term->children)) return term.number(value_of(term).cells[0]);
    return numbers == count_numbers(walk.graph()[walk.original()])
               ? term
               : term.at(apply(term.graph(), term->builtin(), term->children));
  });
}

}  // namespace

std::vector<Rules> stages() {
  // Each would hide from those before it what they look for.
  return {narrowing_rules(), reading_rules(),         folding_rules(),   reassociation_rules(),
          forest_rules(),    merging_rules(),         splitting_rules(), table_rules(),
          merging_rules(),   small_table_rules(),     pooling_rules(),   convolution_rules(),
          layout_rules(),    reading_rules(),         series_rules(),    activation_rules(),
          fusion_rules(),    integer_product_rules(), quantizer_rules()};
}

Optimized optimize(Graph& graph, const Ids& roots, const Target& target) {
  const Ids settled = graph.contains(Op::either) ? settle_rounding({graph, roots}) : roots;
  const Sealing sealing(graph, settled, target);
  Optimized result =
      rewrite(graph, sealing.roots(), target.applies_rules ? stages() : std::vector<Rules>(),
              sealing.target());
  result.roots = without_markers({graph, sealing.opened(result.roots)});
  if (graph.contains(Op::forest)) {
    ForestTarget for_trees = target.forests;
    for_trees.is_container = target.placed == Placed::in_container;
    for_trees.reshapes = target.applies_rules;
    ServedForests served = serve_forests({graph, result.roots}, for_trees);
    result.roots = std::move(served.roots);
    result.misses_fast_forest = served.misses_fast_forest;
    result.nanoseconds_as_imported = served.nanoseconds_as_imported;
  }
  if (graph.contains(Op::forest) || graph.contains(Op::branch))
    result.roots = protect_shared_doubles({graph, result.roots});
  return for_container(graph, std::move(result), target);
}

}  // namespace onnx2expr::expr

#include "expr/emit/score_guard.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "expr/ir/term.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {
namespace {

constexpr double largest_valid_score = 1e308;

bool keeps_finite(const Node& node) {
  using enum Builtin;
  if (node.op == Op::number) return std::isfinite(node.number());
  if (node.op == Op::call)
    return std::ranges::count(std::array{add, subtract, multiply, negate, sigmoid, tanh},
                              node.builtin()) > 0;
  if (node.op == Op::forest)
    return std::ranges::all_of(node.forest().splits, [](const Forest::Split& split) {
      return !split.is_leaf() || std::isfinite(split.value);
    });
  return node.op == Op::branch || node.op == Op::sum || node.op == Op::function ||
         node.op == Op::map || node.op == Op::join || node.op == Op::argument;
}

/// Trees give one of their leaves whatever they read, so most boosters need no guard.
bool is_always_finite(const Graph& graph, Id score) {
  std::unordered_set<Id> seen;
  for (Ids pending = {score}; !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    if (!keeps_finite(graph[id])) return false;
    if (graph[id].op == Op::forest || !seen.insert(id).second) continue;
    const int conditions = graph[id].op == Op::branch ? 1 : 0;
    pending.insert(pending.end(), graph[id].children.begin() + conditions,
                   graph[id].children.end());
  }
  return true;
}

}  // namespace

Id guarded_score(Graph& graph, Id score) {
  if (is_always_finite(graph, score)) return score;
  const Term value(graph, score);
  const Term a = value.argument();
  const Term is_valid = Term::call(Builtin::fabs, {a}) < largest_valid_score;
  return graph.map(score, graph.branch(is_valid.id(), a.id(), graph.number(invalid_score)));
}

Id as_ranked(Graph& graph, Id score) {
  const Id guarded = guarded_score(graph, score);
  if (!graph[score].dependencies.has(Dependency::container)) return guarded;
  const ScopedLabel label(graph, "match_feature");
  return graph.join(guarded, graph.function(graph.number(0)), graph.argument(0));
}

}  // namespace onnx2expr::expr

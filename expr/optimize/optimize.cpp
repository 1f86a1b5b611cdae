#include "expr/optimize/optimize.h"

#include <algorithm>

#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"
#include "expr/syntax/limits.h"

namespace onnx2expr::expr {
namespace {

int depth(const Graph& graph, const Ids& roots) {
  std::vector<int> levels(graph.size());
  for (const Id id : reachable(graph, roots)) {
    for (const Id child : graph[id].operands())
      levels[id] = std::max(levels[id], levels[child] + 1);
  }
  return levels.empty() ? 0 : std::ranges::max(levels);
}

}  // namespace

bool optimize(Graph& graph, Ids& roots, Optimization level) {
  if (graph.contains(Op::either)) settle_rounding(graph, roots);
  bool is_backend_only = false;
  if (level != Optimization::none) {
    fold_into_weights(graph, roots);
    split_query_work(graph, roots);
    // The faster forms nest deeper, which must not cost a model its conversion.
    const bool has_room = depth(graph, roots) < limits::levels_per_path / 2;
    if (has_room) use_cheaper_functions(graph, roots);
    is_backend_only =
        has_room && level == Optimization::backend && vectorize_activations(graph, roots);
    fuse_cellwise(graph, roots);
  }
  if (graph.contains(Op::exact)) {
    Rewriter(graph, roots).run([&](Id id) {
      return graph[id].op == Op::exact ? graph[id].children[0] : id;
    });
  }
  if (graph.contains(Op::forest)) protect_shared_doubles(graph, roots);
  return is_backend_only;
}

}  // namespace onnx2expr::expr

#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"

namespace onnx2expr::expr {
namespace {

/// For each node, whether the container holds it as a double. It holds all other scalars as
/// tensors.
std::vector<bool> find_doubles(const Graph& graph, const Ids& roots) {
  std::vector<bool> is_double(graph.size());
  for (const Id id : reachable(graph, roots)) {
    const Node& node = graph[id];
    const bool follows_first = node.op == Op::call || node.op == Op::function;
    is_double[id] = node.op == Op::forest || (follows_first && is_double[node.children[0]]);
  }
  return is_double;
}

Id as_lambda(Graph& graph, const Node& call) {
  const Id first = call.children.front();
  const Id last = call.children.back();
  const bool reads_two = last != first && graph[last].op != Op::number;
  Ids arguments = {graph.argument(0)};
  if (call.children.size() == 2)
    arguments.push_back(graph[last].op == Op::number ? last : graph.argument(reads_two ? 1 : 0));
  const Id body = graph.call(call.builtin(), arguments);
  return reads_two ? graph.join(first, last, body) : graph.map(first, body);
}

}  // namespace

void protect_shared_doubles(Graph& graph, Ids& roots) {
  const std::vector<bool> is_double = find_doubles(graph, roots);
  Rewriter rewriter(graph, roots);
  rewriter.run([&](Id id) {
    const Node& node = graph[id];
    const bool overwrites = node.op == Op::call && is_double[rewriter.original()] &&
                            rewriter.is_shared(node.children[0]);
    return overwrites ? as_lambda(graph, node) : id;
  });
}

}  // namespace onnx2expr::expr

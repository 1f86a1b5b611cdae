#include "expr/eval/written_evaluator.h"

#include "expr/base/error.h"
#include "expr/eval/interpreter.h"
#include "expr/syntax/lowering.h"

namespace onnx2expr::expr {
namespace {

class GivenValues final : public Environment {
 public:
  GivenValues(Graph& graph, const Values& values, bool has_all_functions)
      : graph_(graph), values_(values), has_all_functions_(has_all_functions) {}

  bool is_function(std::string_view /*name*/, std::size_t /*arity*/) override { return false; }
  MaybeId call(std::string_view /*function*/, std::vector<Argument> /*arguments*/) override {
    return std::nullopt;
  }
  void backend_rejects(std::string reason) override {
    if (!has_all_functions_) throw bad_expression("{}", reason);
  }

  MaybeId feature(const Reference& reference) override {
    const auto found = values_.find(reference.to_string());
    if (found == values_.end()) throw bad_expression("'{}' is not defined", reference.to_string());
    return graph_.reference(found->first, found->second.type);
  }

 private:
  Graph& graph_;
  const Values& values_;
  bool has_all_functions_;
};

}  // namespace

Tensor evaluate_written(std::string_view expression, const Values& values, bool has_all_functions) {
  Graph graph;
  GivenValues environment(graph, values, has_all_functions);
  const Id root = lower(graph, parse_written(expression), environment).value();
  // The evaluator recurses, and a long chain is as deep as it is long.
  constexpr std::size_t max_nodes = 3000;
  if (graph.size() > max_nodes) throw bad_expression("the expression is too long to evaluate");
  for (const Id id : reachable(graph, std::array{root})) {
    if (graph[id].op == Op::reference && !values.contains(graph[id].names[0]))
      throw bad_expression("'{}' has a type, but cannot be evaluated here", graph[id].names[0]);
  }
  return interpret(graph, root,
                   [&](const std::string& name) -> const Tensor& { return values.at(name); });
}

}  // namespace onnx2expr::expr

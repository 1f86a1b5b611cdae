#include "expr/eval/evaluator.h"

#include "expr/base/error.h"
#include "expr/eval/interpreter.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {

namespace {

// The interpreter recurses, and a long chain of operators is as deep as it is long.
constexpr int max_evaluated_depth = 3000;

class GivenValues final : public TypedNames {
 public:
  GivenValues(Graph& graph, const Values& values, bool has_all_functions)
      : TypedNames(graph), has_all_functions_(has_all_functions) {
    for (const auto& [name, value] : values) add(name, value.type);
  }

 private:
  void rejected_by(Engine engine, const std::string& reason) override {
    if (engine == Engine::backend && !has_all_functions_) throw bad_expression("{}", reason);
  }

  bool has_all_functions_;
};

Tensor value_of_text(std::string_view expression, const Values& values, Engine engine,
                     bool has_all_functions) {
  Graph graph;
  const Id root = GivenValues(graph, values, has_all_functions).read(expression, engine);
  std::vector<int> depths(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    for (const Id child : node.children) depths[id] = std::max(depths[id], depths[child] + 1);
    if (node.op == Op::reference && !values.contains(node.names[0]))
      throw bad_expression("'{}' has a type, but cannot be evaluated here", node.names[0]);
  }
  if (depths[root] > max_evaluated_depth)
    throw bad_expression("the expression is too long to evaluate");
  return interpret(graph, root,
                   [&](const std::string& name) -> const Tensor& { return values.at(name); });
}

}  // namespace

Tensor evaluate(std::string_view expression, const Values& values, Engine engine) {
  return value_of_text(expression, values, engine, false);
}

Tensor evaluate_binding(std::string_view expression, const Values& values) {
  return value_of_text(expression, values, Engine::deployment, true);
}

Evaluator::Evaluator(const Program& program) : parsed_(program), features_(program.features) {
  for (const auto& [text, function] : program.bound_expressions) expressions_[function] = text;
  for (const Constant& constant : program.constants) {
    constants_["constant(" + constant.name + ")"] =
        Tensor::of(constant.type, constant.cells, constant.labels);
  }
  if (!program.precomputation) return;
  for (const Feature& feature : program.precomputation->guard_features)
    defaults_[feature.name] = Tensor::zeros(feature.type);
}

Values Evaluator::run(const Values& given_features) const {
  Values completed;
  if (!defaults_.empty()) (completed = given_features).insert(defaults_.begin(), defaults_.end());
  const Values& features = defaults_.empty() ? given_features : completed;
  for (const Feature& feature : features_) {
    const auto given = features.find(feature.name);
    if (given == features.end()) {
      throw bad_expression("{} has no value; it is a {}", feature.name, feature.type.to_string());
    }
    if (given->second.type != feature.type) {
      throw bad_expression("{} is a {}, but its value is a {}", feature.name,
                           feature.type.to_string(), given->second.type.to_string());
    }
  }
  Values results;
  const ValueLookup lookup = [&](const std::string& name) -> const Tensor& {
    if (const auto found = results.find(name); found != results.end()) return found->second;
    if (const auto found = constants_.find(name); found != constants_.end()) return found->second;
    return features.at(name);
  };
  for (const ParsedProgram::Function& function : parsed_.functions) {
    const auto text = expressions_.find(function.name);
    const bool is_given = text != expressions_.end() && features.contains(text->second);
    results[function.name] =
        is_given ? features.at(text->second) : interpret(parsed_.graph, function.root, lookup);
  }
  return results;
}

}  // namespace onnx2expr::expr

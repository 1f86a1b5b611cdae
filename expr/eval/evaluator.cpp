#include "expr/eval/evaluator.h"

#include "expr/base/error.h"
#include "expr/eval/interpreter.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/portability.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {

Tensor evaluate(std::string_view expression, const Values& values) {
  Graph graph;
  const Parsed parsed = parse(graph, expression, [&](const std::string& name) {
    const auto found = values.find(name);
    return found == values.end() ? nullptr : &found->second.type;
  });
  return interpret(graph, parsed.root,
                   [&](const std::string& name) -> const Tensor& { return values.at(name); });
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

std::vector<std::string> Evaluator::hazards() const {
  std::vector<std::string> all;
  PortabilityChecker checker(parsed_.graph);
  for (const ParsedProgram::Function& function : parsed_.functions) {
    for (const std::string& hazard : function.hazards) all.push_back(function.name + ": " + hazard);
    for (const std::string& hazard : checker.check(function.name, function.root)) {
      all.push_back(function.name + ": " + hazard);
    }
  }
  return all;
}

}  // namespace onnx2expr::expr

#include "importer/api/evaluate.h"

#include "expr/base/failure.h"
#include "importer/api/compile.h"
#include "importer/interface/sizes.h"
#include "importer/verify/features.h"

namespace onnx2expr {

std::vector<std::pair<expr::Output, expr::Tensor>> evaluate(
    const Source& source, const Options& options,
    const std::map<std::string, std::string>& inputs) {
  using namespace importer;
  const model::Model model = load(source, options.limits);
  const expr::Program program = compile(model, source, options).conversion.program;
  std::vector<std::pair<expr::Output, expr::Tensor>> results;
  report_for(source.file, [&] {
    Arrays arrays;
    for (const auto& [name, text] : inputs) {
      arrays.emplace(name, read_value(find_input(model.graph.inputs, name, "--input"), text,
                                      "--input", options.limits));
    }
    expr::Values features;
    try {
      features = to_features(program, arrays);
    } catch (const Failure& failure) {
      throw wrong_usage("{}", failure.what()).with_hint("give each input as --input NAME=VALUE");
    }
    const expr::Values functions = expr::Evaluator(program).run(features);
    for (const expr::Output& output : program.outputs)
      results.emplace_back(output, functions.at(output.function));
  });
  return results;
}

}  // namespace onnx2expr

#include "expr/syntax/parsed_program.h"

#include <unordered_map>

#include "expr/base/error.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {

Id TypedNames::read(std::string_view expression, Engine engine) {
  return lower(graph_, parse_outline(expression), *this, engine).value();
}

MaybeId TypedNames::feature(const FeatureRef& reference) {
  const FeatureRef& named = reference.unwrapped();
  const auto found = types_.find(named.to_string());
  if (found == types_.end()) throw bad_expression("'{}' is not defined", named.to_string());
  return graph_.reference(found->first, found->second, named.dependencies());
}

ParsedProgram::ParsedProgram(const Program& program, bool skips_forests) {
  TypedNames names(graph);
  for (const Feature& feature : program.features) names.add(feature.name, feature.type);
  for (const Constant& constant : program.constants)
    names.add("constant(" + constant.name + ")", constant.type);
  for (const expr::Function& function : program.functions) {
    try {
      const bool is_skipped = skips_forests && function.is_forest;
      const Id root = is_skipped ? 0 : names.read(function.expression, Engine::backend);
      if (!is_skipped && graph.type(root) != function.type)
        throw bad_expression("its type is {}, not {}", graph.type(root).to_string(),
                             function.type.to_string());
      functions.push_back({function.name, root});
    } catch (const Error& error) {
      throw error.within("function " + function.name);
    }
    names.add(function.name, function.type);
  }
}

}  // namespace onnx2expr::expr

#include "expr/syntax/parsed_program.h"

#include <unordered_map>

#include "expr/base/error.h"
#include "expr/syntax/parser.h"

namespace onnx2expr::expr {

ParsedProgram::ParsedProgram(const Program& program) {
  std::unordered_map<std::string, const Type*> types;
  for (const Feature& feature : program.features) types[feature.name] = &feature.type;
  for (const Constant& constant : program.constants)
    types["constant(" + constant.name + ")"] = &constant.type;
  const TypeLookup lookup = [&](const std::string& name) {
    const auto found = types.find(name);
    return found == types.end() ? nullptr : found->second;
  };
  for (const expr::Function& function : program.functions) {
    try {
      Parsed parsed = parse(graph, function.expression, lookup);
      if (graph.type(parsed.root) != function.type) {
        throw bad_expression("its type is {}, not {}", graph.type(parsed.root).to_string(),
                             function.type.to_string());
      }
      functions.push_back({function.name, parsed.root, std::move(parsed.hazards)});
    } catch (const Error& error) {
      throw bad_expression("function {}: {}", function.name, error.message());
    }
    types[function.name] = &function.type;
  }
}

}  // namespace onnx2expr::expr

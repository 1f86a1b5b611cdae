#include "expr/syntax/environment.h"

namespace onnx2expr::expr {

FeatureRef to_feature(const Ast& ast, const Arguments& parameters) {
  FeatureRef reference{std::string(ast.name)};
  switch (ast.kind) {
    case Ast::Kind::name: {
      const auto bound = parameters.find(ast.name);
      if (bound != parameters.end() && std::holds_alternative<std::string>(bound->second))
        reference.name = std::get<std::string>(bound->second);
      return reference;
    }
    case Ast::Kind::call:
      for (const Ast& operand : ast.operands)
        reference.arguments.push_back(to_feature(operand, parameters));
      return reference;
    case Ast::Kind::output:
      reference = to_feature(ast.operands[0], parameters);
      reference.output = ast.name;
      return reference;
    case Ast::Kind::query: return {"query", {reference}};
    default: return FeatureRef::of_text(std::string(ast.source));
  }
}

}  // namespace onnx2expr::expr

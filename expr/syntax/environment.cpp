#include "expr/syntax/environment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace onnx2expr::expr {

std::string Reference::to_string() const {
  Names parts;
  for (const Reference& argument : arguments) parts.push_back(argument.to_string());
  return (parts.empty() ? name : fmt::format("{}({})", name, fmt::join(parts, ","))) +
         (output.empty() ? "" : '.' + output);
}

Reference to_reference(const Written& written, const Arguments& parameters) {
  Reference reference{std::string(written.name)};
  switch (written.kind) {
    case Written::Kind::name: {
      const auto bound = parameters.find(written.name);
      if (bound != parameters.end() && std::holds_alternative<std::string>(bound->second))
        reference.name = std::get<std::string>(bound->second);
      return reference;
    }
    case Written::Kind::call:
      for (const Written& operand : written.operands)
        reference.arguments.push_back(to_reference(operand, parameters));
      return reference;
    case Written::Kind::output:
      reference = to_reference(written.operands[0], parameters);
      reference.output = written.name;
      return reference;
    case Written::Kind::query: return {"query", {reference}};
    default: return {std::string(written.source)};
  }
}

}  // namespace onnx2expr::expr

#pragma once

#include <string>
#include <vector>

#include "expr/syntax/environment.h"
#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// An environment in which each name is a value of a known type.
class TypedNames : public Environment {
 public:
  explicit TypedNames(Graph& graph) : graph_(graph) {}
  void add(const std::string& name, const Type& type) { types_.insert_or_assign(name, type); }

  /// Parses and lowers an expression over these names. Throws Error.
  Id read(std::string_view expression, Engine engine);

 private:
  MaybeId feature(const FeatureRef& reference) override;

  Graph& graph_;
  std::unordered_map<std::string, Type> types_;
};

/// A program as the backend reads it from its text, in which functions refer to each other by name.
struct ParsedProgram {
  struct Function {
    std::string name;
    Id root;
  };

  /// Parses every function, and checks it against its stated type. A forest that is skipped has no
  /// root. Throws Error.
  explicit ParsedProgram(const Program& program, bool skips_forests = false);

  Graph graph;
  std::vector<Function> functions;
};

}  // namespace onnx2expr::expr

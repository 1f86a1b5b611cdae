#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/ir/graph.h"
#include "expr/syntax/ast.h"

namespace onnx2expr::expr {

/// A node, or nothing where its type cannot be known.
using MaybeId = std::optional<Id>;

/// The two readers of an expression in Vespa.
enum class Engine : std::uint8_t {
  /// It reads a schema, and expands what the backend lacks, such as `softmax` and `t[0]`.
  deployment,
  /// It reads what deployment prints, and has only the primitive operations.
  backend,
};

/// What a function is called with. A name stays one, since it may be a field's or a dimension's.
using Argument = std::variant<std::string, MaybeId>;
using Arguments = std::map<std::string, Argument, std::less<>>;

/// `parameters` are replaced by the names that they stand for.
FeatureRef to_feature(const Ast& ast, const Arguments& parameters = {});

/// What the names in an expression mean.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  virtual MaybeId feature(const FeatureRef& reference) = 0;
  /// A name for which this is true is given to call(), and any other to feature().
  virtual bool is_function(std::string_view /*name*/, std::size_t /*arity*/) { return false; }
  virtual MaybeId call(std::string_view /*function*/, const std::vector<Argument>& /*arguments*/) {
    return std::nullopt;
  }
  /// Hears of a form that has a meaning, but that one engine does not take.
  virtual void rejected_by(Engine /*engine*/, const std::string& /*reason*/) {}

  /// How deep the lowering is at the moment, through all calls of functions.
  int depth = 0;
};

}  // namespace onnx2expr::expr

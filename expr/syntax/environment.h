#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/ir/graph.h"
#include "expr/syntax/written.h"

namespace onnx2expr::expr {

/// A node, or nothing where its type cannot be known.
using MaybeId = std::optional<Id>;

/// A rank feature or a function, as an expression names it.
struct Reference {
  std::string name;  ///< For an argument that is not a reference itself, its text.
  std::vector<Reference> arguments = {};
  std::string output = {};

  bool is_bare() const { return arguments.empty() && output.empty(); }
  /// As Vespa prints it, with no spaces.
  std::string to_string() const;
};

/// What a function is called with. A name stays one, since it may be a field's or a dimension's.
using Argument = std::variant<std::string, MaybeId>;
using Arguments = std::map<std::string, Argument, std::less<>>;

/// `parameters` are replaced by the names that they stand for.
Reference to_reference(const Written& written, const Arguments& parameters = {});

/// What the names in a written expression mean.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  virtual bool is_function(std::string_view name, std::size_t arity) = 0;
  virtual MaybeId call(std::string_view function, std::vector<Argument> arguments) = 0;
  virtual MaybeId feature(const Reference& reference) = 0;
  /// Notes a form that deployment and the container take, but the backend does not.
  virtual void backend_rejects(std::string reason) = 0;

  /// Of the expressions that are being lowered, through all calls.
  int depth = 0;
};

}  // namespace onnx2expr::expr

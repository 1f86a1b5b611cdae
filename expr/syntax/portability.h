#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// Finds what is valid in the backend, yet is changed by deployment or misread by the container.
/// It works on parsed text, and shares no code with the forms that it checks.
class PortabilityChecker {
 public:
  explicit PortabilityChecker(const Graph& graph) : graph_(graph) {}

  /// The hazards of one function. Functions must be given in dependency order.
  std::set<std::string> check(const std::string& name, Id root);

 private:
  struct Context {
    bool in_lambda = false;
    bool is_condition = false;
    bool is_overwritten = false;
    int levels = 0;
    int braces = 0;
  };

  void visit(Id id, Context context);
  void check_call(const Node& node, bool in_lambda);
  void check_reference(const std::string& name, bool is_overwritten);
  bool is_constant(Id id) const;
  /// Whether the container holds it as a plain double, which an operator on it overwrites.
  bool is_plain_double(Id id) const;
  bool is_safe_in_set_test(Id id) const;

  const Graph& graph_;
  std::unordered_map<std::string, Id> functions_;
  /// For each function that is a plain double and has been read, whether it was overwritten.
  std::unordered_map<std::string, bool> doubles_read_;
  std::set<std::string> doubles_;
  std::set<std::string> hazards_;
};

}  // namespace onnx2expr::expr

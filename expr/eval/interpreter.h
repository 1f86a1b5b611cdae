#pragma once

#include <functional>
#include <memory>
#include <string>

#include "expr/ir/term.h"
#include "expr/values/tensor.h"

namespace onnx2expr::expr {

/// Where a tensor may be either owned or borrowed.
inline std::shared_ptr<const Tensor> borrowed(const Tensor& tensor) {
  return {std::shared_ptr<const Tensor>(), &tensor};
}

/// The value of a feature, a constant or a function, which must outlive the evaluation.
using ValueLookup = std::function<const Tensor&(const std::string& name)>;

/// The value of a node if it is known by other means, and otherwise null. It must know all
/// references.
using Shortcut = std::function<const Tensor*(Id)>;

/// Evaluates one expression without markers or forests by the C++ backend's rules. Throws Error.
Tensor interpret(const Graph& graph, Id root, const ValueLookup& lookup,
                 const Shortcut& shortcut = {});

double interpret_scalar(const Graph& graph, Id root, const Shortcut& shortcut);

/// The same for a term that reads no name.
inline Tensor value_of(Term term) { return interpret(term.graph(), term.id(), nullptr); }

}  // namespace onnx2expr::expr

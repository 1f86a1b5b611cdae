#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// The type of a feature, a constant or a function, or null if there is none of that name.
using TypeLookup = std::function<const Type*(const std::string& name)>;

struct Parsed {
  Id root = 0;
  /// Spellings that the container or deployment reads differently, and that leave no trace in the
  /// graph. See portability.h.
  std::vector<std::string> hazards;
};

/// Parses and type-checks an expression as the C++ backend does. Throws Error.
Parsed parse(Graph& graph, std::string_view text, const TypeLookup& lookup);

}  // namespace onnx2expr::expr

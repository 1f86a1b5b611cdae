#pragma once

#include <map>
#include <string>

namespace onnx2expr::expr {

/// What the cost model needs to know about the text of a forest.
struct ForestShape {
  /// Reads one tree at a time and builds no graph, since a forest may have millions of nodes.
  /// Throws Error.
  static ForestShape of(std::string_view text);

  int levels = 0;
  /// Each feature and function that it reads, with the most operations above one of its uses.
  std::map<std::string, int, std::less<>> references = {};
};

}  // namespace onnx2expr::expr

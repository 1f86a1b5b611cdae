#pragma once

#include <functional>

#include "expr/optimize/affine.h"
#include "expr/optimize/rewrite_context.h"

namespace onnx2expr::expr {

/// A dense layer that may be computed together with others.
struct Sibling {
  /// The served layers whose weights are a matrix.
  static std::vector<Sibling> all(RewriteContext& context);

  Id end;  ///< The sum, or the addition of its bias.
  AffineLayer layer;
  std::string output;  ///< The dimension that the weights bring.
};

/// The siblings' biases side by side, with zeros for those that have none, unless none has one.
std::optional<Term> joined_biases(const std::vector<Sibling>& siblings, const std::string& output,
                                  RewriteContext& context);

/// New roots, with what `replace` gives for some nodes. It is told what has become of the earlier
/// ones. Views of its results become one with them.
Ids with_replaced(RewriteContext& context,
                  const std::function<std::optional<Term>(Id, const Ids&)>& replace);

}  // namespace onnx2expr::expr

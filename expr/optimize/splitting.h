#pragma once

#include "expr/optimize/rewrite_context.h"

namespace onnx2expr::expr {

/// A layer as a sum of layers over the query's cells and over the document's, if it reads both.
std::optional<Term> split_by_side(Term term, RewriteContext& context);

}  // namespace onnx2expr::expr

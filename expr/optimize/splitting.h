#pragma once

#include "expr/optimize/site.h"

namespace onnx2expr::expr {

/// A layer as a sum of layers over the query's cells and over the document's, if it reads both.
std::optional<Term> split_by_side(Term term, Site& site);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/base/positions.h"
#include "expr/optimize/site.h"

namespace onnx2expr::expr {

inline bool is_per_query(Term term) { return term->side() != Side::document; }

/// Cells that a layer multiplies by some rows of its weights, and by a sign.
struct Piece {
  Term cells;
  Positions rows;
  double sign = 1;
};

/// The input of a layer, taken apart wherever the query's cells meet the document's.
std::vector<Piece> pieces_by_side(Term input, const std::string& dimension, Site& site);

}  // namespace onnx2expr::expr

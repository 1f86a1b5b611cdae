#pragma once

#include <array>

#include "expr/base/positions.h"
#include "expr/optimize/rewrite_context.h"

namespace onnx2expr::expr {

inline bool is_per_query(Term term) { return term->side() != Side::document; }

/// When a value can be computed: for each hit, when the document is fed, or once for the query.
enum class Occasion : std::uint8_t { hit, feed, query };

inline Occasion occasion_of(Dependencies dependencies) {
  if (dependencies.side() != Side::document) return Occasion::query;
  return dependencies.is_fed() ? Occasion::feed : Occasion::hit;
}
inline Occasion occasion_of(Term term) { return occasion_of(term->dependencies); }

/// For the names of the parts that a value is split into.
inline std::string suffix_for(Occasion occasion) {
  return std::array{"_document", "_fed", "_query"}.at(static_cast<std::size_t>(occasion));
}

/// Cells that a layer multiplies by some rows of its weights, and by a sign.
struct Piece {
  Term cells;
  Positions rows;
  double sign = 1;
};

/// The input of a layer, taken apart wherever cells of different occasions meet.
std::vector<Piece> pieces_by_side(Term input, const std::string& dimension,
                                  RewriteContext& context);

}  // namespace onnx2expr::expr

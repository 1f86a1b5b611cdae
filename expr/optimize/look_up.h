#pragma once

#include <optional>

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// Rows of one constant matrix at indices that are computed at run time, each of which is one
/// peek: `rows * scale + shift`.
struct LookUp {
  static std::optional<LookUp> of(Term term);
  bool operator==(const LookUp&) const = default;

  Term table;
  std::string row;     ///< The table's dimension that is indexed.
  std::string column;  ///< Its other one, which the result has too.
  std::string along;   ///< The result's dimension for the rows. Empty if there is one row.
  /// Nothing stands for a row of zeros, such as padding.
  std::vector<std::optional<Term>> indices = {};
  double scale = 1;
  std::optional<Term> shift = {};
};

}  // namespace onnx2expr::expr

#pragma once

#include <map>
#include <optional>

#include "expr/base/positions.h"
#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// What is taken of one dimension: rising positions, or one that is computed at run time.
/// The dimension goes if that leaves one.
struct Pick {
  Positions positions = {0};
  std::optional<Id> index = {};

  auto operator<=>(const Pick&) const = default;
};

/// Other dimensions are taken whole.
using Selection = std::map<std::string, Pick>;

/// Some cells of a dense term.
struct Part {
  Type type() const;
  /// From the whole term.
  Term cut_out() const;
  /// From `terms`, which are the `operands` that operands_of() gives.
  Term computed_from(const std::vector<Part>& operands, std::vector<Term> terms) const;

  Term term;
  Selection selection;
};

/// What it takes to compute a part by itself, if its operation allows that.
std::optional<std::vector<Part>> operands_of(const Part& part);

}  // namespace onnx2expr::expr

#pragma once

#include <optional>
#include <unordered_map>

#include "expr/ir/walk.h"

namespace onnx2expr::expr {

/// Of the largest constant in a known term.
std::string label_of(Term known);

/// Rules write new weights as terms of the old ones. This computes them, once a rule is taken.
class NewWeights {
 public:
  /// By default they are named after the largest constant in them.
  Term named(Term known, std::string label);

  /// By how much the constants grow, or would once the new ones are computed.
  std::int64_t growth(const Walk& walk, const Difference& difference) const;

  /// `roots` with constants in place of the known terms among the nodes `added`. Nothing if
  /// arithmetic on them would not be finite.
  std::optional<Ids> computed(Graph& graph, Ids roots, const Ids& added);

 private:
  std::optional<Term> compute(Term known);

  std::unordered_map<Id, std::string> labels_;
  std::unordered_map<Id, Id> results_;
};

}  // namespace onnx2expr::expr

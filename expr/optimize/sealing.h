#pragma once

#include <map>

#include "expr/ir/walk.h"
#include "expr/optimize/target.h"

namespace onnx2expr::expr {

/// Hides from the rules what they know nothing of: operations on mapped tensors, and what a user
/// wrote. A value that comes out of such a part becomes a reference, and one that goes in a root.
class Sealing {
 public:
  Sealing(Graph& graph, const Ids& roots, const Target& target);

  const Ids& roots() const { return roots_; }
  const Target& target() const { return target_; }
  /// The original roots, from what the rules have made of roots().
  Ids opened(const Ids& rewritten) const;

 private:
  Graph& graph_;
  Ids originals_;
  Ids roots_;
  Target target_;
  Ids hidden_;  ///< Children first.
  std::map<Id, Id> stand_ins_;
  std::map<Id, std::size_t> positions_;  ///< In `roots_`, of the values that go in.
};

}  // namespace onnx2expr::expr

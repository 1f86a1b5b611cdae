#include "expr/ir/sides.h"

#include <algorithm>

namespace onnx2expr::expr {

Side Sides::operator[](Id id) {
  while (sides_.size() <= id) {
    const Node& node = graph_[static_cast<Id>(sides_.size())];
    Side side = node.op == Op::reference ? node.side() : Side::constant;
    for (const Id child : node.operands()) side = std::max(side, sides_[child]);
    sides_.push_back(side);
  }
  return sides_[id];
}

}  // namespace onnx2expr::expr

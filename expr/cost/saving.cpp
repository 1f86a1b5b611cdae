#include "expr/cost/saving.h"

#include <ranges>

#include <boost/unordered/unordered_flat_set.hpp>

#include "expr/cost/steps.h"

namespace onnx2expr::expr {

Time saving_of(const Graph& graph, const Difference& difference) {
  Time saving;
  const auto count = [&](const Ids& nodes, double sign) {
    boost::unordered_flat_set<Id> absorbed;
    for (const Id id : std::views::reverse(nodes)) {
      const Node& node = graph[id];
      if (node.open || node.is_known || absorbed.contains(id)) continue;
      const Step step = step_of(graph, id);
      (node.side() == Side::document ? saving.per_document : saving.per_query) +=
          sign * step.nanoseconds * (node.dependencies.is_fed() ? share_of_feed : 1);
      if (step.absorbs_operand) absorbed.insert(node.operand());
    }
  };
  count(difference.dropped, 1);
  count(difference.added, -1);
  return saving;
}

}  // namespace onnx2expr::expr

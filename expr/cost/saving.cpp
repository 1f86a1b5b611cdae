#include "expr/cost/saving.h"

#include <ranges>
#include <set>

#include "expr/cost/steps.h"

namespace onnx2expr::expr {
namespace {

double time_of(const Graph& graph, const Ids& operations) {
  std::set<Id> absorbed;
  double total = 0;
  for (const Id id : std::views::reverse(operations)) {
    if (absorbed.contains(id)) continue;
    const Step step = step_of(graph, id);
    total += step.nanoseconds;
    if (step.absorbs_operand) absorbed.insert(graph[id].operand());
  }
  return total;
}

}  // namespace

double saving_of(const Difference& difference) {
  const Graph& graph = difference.before.graph();
  return time_of(graph, difference.dropped) - time_of(graph, difference.added);
}

}  // namespace onnx2expr::expr

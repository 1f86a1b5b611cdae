#include "importer/trees/ensemble.h"

#include "expr/base/error.h"

namespace onnx2expr::importer {

std::string Ensemble::label(std::string_view prefix, std::uint32_t feature) const {
  if (feature >= feature_names.size()) return fmt::format("{}_{}", prefix, feature);
  return fmt::format("{}_{}", feature_names[feature], prefix);
}

std::vector<std::vector<std::uint32_t>> Ensemble::trees_bottom_up(Budget& budget) const {
  // Trees may share nodes, so each tree marks with numbers of its own.
  std::vector<std::size_t> marks(nodes.size());
  std::vector<std::vector<std::uint32_t>> trees;
  for (const std::uint32_t root : roots) {
    std::vector<std::uint32_t>& order = trees.emplace_back();
    const std::size_t done = 2 * trees.size();
    const std::size_t started = done - 1;
    std::vector<std::uint32_t> stack = {root};
    while (!stack.empty()) {
      const std::uint32_t index = stack.back();
      const Fork& node = nodes[index];
      if (marks[index] < started && node.mode != Mode::leaf) {
        marks[index] = started;
        for (const std::uint32_t child : {node.if_false, node.if_true}) {
          if (marks[child] == started) throw invalid("its tree {} has a cycle", trees.size() - 1);
          stack.push_back(child);
        }
        continue;
      }
      if (std::exchange(marks[index], done) != done) order.push_back(index);
      stack.pop_back();
    }
    budget.spend_cells(std::ssize(order));
  }
  return trees;
}

}  // namespace onnx2expr::importer

#include "expr/eval/tree_sum.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onnx2expr::expr {

TreeSum::TreeSum(const Graph& graph, Id sum) {
  Positions positions;
  for (const Id tree : graph[sum].children) roots_.push_back(add(graph, tree, positions));
}

std::uint32_t TreeSum::add(const Graph& graph, Id id, Positions& positions) {
  if (const auto known = positions.forks.find(id); known != positions.forks.end())
    return known->second;
  const Node& node = graph[id];
  Fork fork{.operand = id, .kind = Fork::Kind::other_leaf};
  if (node.op == Op::number) fork = {.number = node.number()};
  if (node.op == Op::branch && graph.type(node.condition()).is_scalar()) {
    std::uint32_t if_true = add(graph, node.if_true(), positions);
    std::uint32_t if_false = add(graph, node.if_false(), positions);
    fork = {
        .operand = node.condition(), .next = {if_false, if_true}, .kind = Fork::Kind::other_test};
    const Node* test = &graph[node.condition()];
    if (test->is_call(Builtin::logical_not)) {
      test = &graph[test->operand()];
      std::swap(if_true, if_false);
    }
    const bool is_less = test->is_call(Builtin::less);
    if ((is_less || test->is_call(Builtin::greater_equal)) &&
        graph[test->left()].op == Op::reference && graph[test->right()].op == Op::number &&
        !std::isnan(graph[test->right()].number())) {
      const auto [name, is_new] = positions.names.try_emplace(test->left(), names_.size());
      if (is_new) names_.push_back(test->left());
      fork = {graph[test->right()].number(),
              name->second,
              {is_less ? if_true : if_false, is_less ? if_false : if_true, if_false},
              Fork::Kind::comparison};
    }
  }
  forks_.push_back(fork);
  return positions.forks[id] = static_cast<std::uint32_t>(forks_.size() - 1);
}

double TreeSum::run(const std::function<double(Id)>& value_of) const {
  std::vector<double> values(names_.size());
  std::ranges::transform(names_, values.begin(), value_of);
  // One step in each tree in turn, so that the processor need not wait for any of them.
  std::vector<std::uint32_t> at = roots_;
  std::vector<std::uint32_t> walking(roots_.size());
  std::iota(walking.begin(), walking.end(), 0);
  const auto is_test = [&](std::uint32_t tree) {
    return forks_[at[tree]].kind >= Fork::Kind::comparison;
  };
  std::erase_if(walking, std::not_fn(is_test));
  while (!walking.empty()) {
    for (const std::uint32_t tree : walking) {
      const Fork& fork = forks_[at[tree]];
      if (fork.kind == Fork::Kind::other_test) {
        at[tree] = fork.next[value_of(fork.operand) != 0 ? 1 : 0];
        continue;
      }
      const double value = values[fork.operand];
      at[tree] = fork.next[static_cast<std::size_t>(value >= fork.number) +
                           (2 * static_cast<std::size_t>(std::isnan(value)))];
    }
    std::size_t left = 0;
    for (const std::uint32_t tree : walking) {
      walking[left] = tree;
      left += static_cast<std::size_t>(is_test(tree));
    }
    walking.resize(left);
  }
  double total = 0;
  for (const std::uint32_t leaf : at)
    total += forks_[leaf].kind == Fork::Kind::number ? forks_[leaf].number
                                                     : value_of(forks_[leaf].operand);
  return total;
}

}  // namespace onnx2expr::expr

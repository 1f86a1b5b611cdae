#include "importer/trees/readers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/ranges.h>

namespace onnx2expr::importer {
namespace {

using Mode = Ensemble::Mode;

void check_lengths(std::string_view prefix, std::initializer_list<std::size_t> lengths) {
  if (std::ranges::min(lengths) != std::ranges::max(lengths)) {
    throw invalid("its attributes '{}_*' must be of one length, not {}", prefix,
                  fmt::join(std::span(lengths), ", "));
  }
}

std::uint32_t checked_index(std::string_view what, std::int64_t index, std::int64_t count) {
  if (index < 0 || index >= count) {
    throw invalid("it uses {} {}, but there are only {}", what, index, count);
  }
  return static_cast<std::uint32_t>(index);
}

std::vector<double> tensor_reals(const Node& n, const std::string& name) {
  if (!n.has(name)) return {};
  const Value tensor = n.tensor(name);
  std::vector<double> numbers;
  for (std::int64_t i = 0; i < tensor.size(); ++i)
    numbers.push_back(tensor.array()->at(i).number());
  return numbers;
}

/// They only guide the choice of a form, so a list of another length is left unread.
void add_hit_rates(const std::vector<double>& rates, Ensemble& ensemble) {
  for (std::size_t i = 0; rates.size() == ensemble.nodes.size() && i < rates.size(); ++i)
    ensemble.nodes[i].rows = static_cast<float>(rates[i]);
}

Mode mode_named(std::string_view name) {
  constexpr std::array<std::string_view, 8> names = {
      "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "", "LEAF"};
  const auto* found = std::ranges::find(names, name);
  if (name.empty() || found == names.end()) throw invalid("the node mode '{}' is not known", name);
  return static_cast<Mode>(found - names.begin());
}

/// Finds the position of a node from the id of its tree and its id in that tree.
class NodeIndex {
 public:
  NodeIndex(const Ints& trees, const Ints& ids) : trees_(trees), ids_(ids), sorted_(ids.size()) {
    std::iota(sorted_.begin(), sorted_.end(), 0);
    const auto key_of = [&](std::uint32_t position) { return key(position); };
    if (!std::ranges::is_sorted(sorted_, {}, key_of)) std::ranges::sort(sorted_, {}, key_of);
    const auto twice = std::ranges::adjacent_find(sorted_, {}, key_of);
    if (twice != sorted_.end())
      throw invalid("its tree {} has two nodes {}", trees[*twice], ids[*twice]);
  }

  std::uint32_t find(std::int64_t tree, std::int64_t id) const {
    const auto found = std::ranges::lower_bound(
        sorted_, std::pair(tree, id), {}, [&](std::uint32_t position) { return key(position); });
    if (found == sorted_.end() || key(*found) != std::pair(tree, id)) {
      throw invalid("its tree {} has no node {}", tree, id);
    }
    return *found;
  }

  /// The first node of each tree, which is its root.
  std::vector<std::uint32_t> roots() const {
    std::vector<std::uint32_t> firsts;
    for (const std::uint32_t position : sorted_) {
      if (firsts.empty() || trees_[firsts.back()] != trees_[position]) firsts.push_back(position);
      firsts.back() = std::min(firsts.back(), position);
    }
    return firsts;
  }

 private:
  std::pair<std::int64_t, std::int64_t> key(std::uint32_t position) const {
    return {trees_[position], ids_[position]};
  }

  const Ints& trees_;
  const Ints& ids_;
  std::vector<std::uint32_t> sorted_;
};

void read_legacy_leaves(const Node& n, const std::string& prefix, const NodeIndex& index,
                        std::int64_t target_count, Ensemble& ensemble) {
  const Ints& trees = n.ints(prefix + "_treeids");
  const Ints& ids = n.ints(prefix + "_nodeids");
  const Ints& targets = n.ints(prefix + "_ids");
  const std::vector<double> values = read_reals(n, prefix + "_weights");
  check_lengths(prefix, {trees.size(), ids.size(), targets.size(), values.size()});
  std::vector<std::pair<std::uint32_t, std::size_t>> by_leaf;
  for (std::size_t i = 0; i < ids.size(); ++i)
    by_leaf.emplace_back(index.find(trees[i], ids[i]), i);
  std::ranges::sort(by_leaf);
  for (const auto& [position, i] : by_leaf) {
    Ensemble::Fork& leaf = ensemble.nodes[position];
    if (leaf.mode != Mode::leaf) continue;  // Old exporters give weights to splits too.
    if (leaf.count++ == 0) leaf.first = static_cast<std::uint32_t>(ensemble.weights.size());
    ensemble.weights.push_back({checked_index(prefix, targets[i], target_count), values[i]});
  }
}

}  // namespace

std::vector<double> read_reals(const Node& n, const std::string& name) {
  if (n.has(name + "_as_tensor")) return tensor_reals(n, name + "_as_tensor");
  return {n.reals(name).begin(), n.reals(name).end()};
}

Ensemble read_legacy_ensemble(const Node& n, const std::string& prefix, std::int64_t features,
                              std::int64_t targets) {
  const Ints& trees = n.ints("nodes_treeids");
  const Ints& ids = n.ints("nodes_nodeids");
  const Ints& feature_ids = n.ints("nodes_featureids");
  const Ints& if_true = n.ints("nodes_truenodeids");
  const Ints& if_false = n.ints("nodes_falsenodeids");
  const Ints& missing = n.ints("nodes_missing_value_tracks_true");
  const Strings& modes = n.texts("nodes_modes");
  const std::vector<double> thresholds = read_reals(n, "nodes_values");
  check_lengths("nodes",
                {trees.size(), ids.size(), feature_ids.size(), if_true.size(), if_false.size(),
                 modes.size(), thresholds.size(), missing.empty() ? ids.size() : missing.size()});
  const NodeIndex index(trees, ids);
  Ensemble ensemble;
  ensemble.roots = index.roots();
  ensemble.nodes.resize(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Mode mode = mode_named(modes[i]);
    if (mode == Mode::leaf) continue;
    ensemble.nodes[i] = {.mode = mode,
                         .missing_is_true = !missing.empty() && missing[i] != 0,
                         .feature = checked_index("feature", feature_ids[i], features),
                         .if_true = index.find(trees[i], if_true[i]),
                         .if_false = index.find(trees[i], if_false[i]),
                         .threshold = thresholds[i]};
  }
  add_hit_rates(read_reals(n, "nodes_hitrates"), ensemble);
  read_legacy_leaves(n, prefix, index, targets, ensemble);
  return ensemble;
}

Ensemble read_ensemble(const Node& n, std::int64_t features, std::int64_t targets) {
  const Ints& feature_ids = n.ints("nodes_featureids");
  const Ints& if_true = n.ints("nodes_truenodeids");
  const Ints& if_false = n.ints("nodes_falsenodeids");
  const Ints& true_is_leaf = n.ints("nodes_trueleafs");
  const Ints& false_is_leaf = n.ints("nodes_falseleafs");
  const Ints& missing = n.ints("nodes_missing_value_tracks_true");
  const Ints& leaf_targets = n.ints("leaf_targetids");
  const Ints modes = n.tensor("nodes_modes").integers();
  const std::vector<double> thresholds = tensor_reals(n, "nodes_splits");
  const std::vector<double> leaf_values = tensor_reals(n, "leaf_weights");
  check_lengths("nodes", {feature_ids.size(), if_true.size(), if_false.size(), true_is_leaf.size(),
                          false_is_leaf.size(), modes.size(), thresholds.size(),
                          missing.empty() ? modes.size() : missing.size()});
  check_lengths("leaf", {leaf_targets.size(), leaf_values.size()});

  // The leaves follow the splits.
  const std::int64_t splits = std::ssize(modes);
  const auto child = [&](std::int64_t id, std::int64_t is_leaf) {
    if (is_leaf == 0) return checked_index("node", id, splits);
    return static_cast<std::uint32_t>(splits) + checked_index("leaf", id, std::ssize(leaf_values));
  };
  Ensemble ensemble;
  ensemble.members = tensor_reals(n, "membership_values");
  std::size_t next_member = 0;
  for (std::size_t i = 0; i < modes.size(); ++i) {
    Ensemble::Fork node{
        .mode = static_cast<Mode>(checked_index("mode", modes[i], static_cast<int>(Mode::leaf))),
        .missing_is_true = !missing.empty() && missing[i] != 0,
        .feature = checked_index("feature", feature_ids[i], features),
        .if_true = child(if_true[i], true_is_leaf[i]),
        .if_false = child(if_false[i], false_is_leaf[i]),
        .threshold = thresholds[i]};
    if (node.mode == Mode::member) {
      // NaN ends each set.
      if (next_member >= ensemble.members.size()) throw invalid("it has too few sets of members");
      node.first = static_cast<std::uint32_t>(next_member);
      while (next_member < ensemble.members.size()) {
        if (std::isnan(ensemble.members[next_member++])) break;
        ++node.count;
      }
    }
    ensemble.nodes.push_back(node);
  }
  add_hit_rates(tensor_reals(n, "nodes_hitrates"), ensemble);
  for (std::uint32_t i = 0; i < leaf_values.size(); ++i) {
    ensemble.nodes.push_back({.first = i, .count = 1});
    ensemble.weights.push_back({checked_index("target", leaf_targets[i], targets), leaf_values[i]});
  }
  for (const std::int64_t root : n.ints("tree_roots")) ensemble.roots.push_back(child(root, 0));
  return ensemble;
}

}  // namespace onnx2expr::importer

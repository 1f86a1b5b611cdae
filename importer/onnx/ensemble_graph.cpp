#include "importer/onnx/ensemble_graph.h"

#include <fmt/format.h>

#include "importer/data/scalar.h"
#include "importer/onnx/statistics_graph.h"

namespace onnx2expr::importer {
namespace {

/// The attributes of a TreeEnsemble.
struct EnsembleLists {
  Ints roots, features, if_true, if_false, true_is_leaf, false_is_leaf, missing_is_true, targets;
  std::vector<double> modes, thresholds, members, weights;
};

class EnsembleGraph {
 public:
  EnsembleGraph(GraphWriter& graph, const Booster& booster, const std::string& row, Strings& names,
                std::vector<float>& rows)
      : graph_(graph), booster_(booster), row_(row), column_names_(names), rows_(rows) {}

  void add(const Booster::Tree& tree) {
    if (tree.forks[0].test == Booster::Test::leaf) {
      // The operator has no tree without a split.
      const Booster::Fork split{.test = Booster::Test::less,
                                .feature = tree.factor.value_or(0),
                                .if_true = 1,
                                .if_false = 2};
      return add({{split, tree.forks[0], tree.forks[0]}, {}, tree.target, tree.factor});
    }
    const std::int64_t target = target_for(tree);
    const std::int64_t first = lists_.roots.emplace_back(std::ssize(lists_.features));
    Ints order = {0};
    const auto add_child = [&](std::int64_t index, Ints& ids, Ints& are_leaves) {
      const bool is_leaf = tree.forks[index].test == Booster::Test::leaf;
      are_leaves.push_back(is_leaf ? 1 : 0);
      ids.push_back(is_leaf ? std::ssize(lists_.weights) : first + std::ssize(order));
      if (!is_leaf) return order.push_back(index);
      lists_.weights.push_back(tree.forks[index].value * booster_.scale);
      lists_.targets.push_back(target);
    };
    // The list grows as it is walked.
    for (std::size_t done = 0; done != order.size();) {
      constexpr double at_most = 0, less = 1, member = 6;
      const Booster::Fork& fork = tree.forks[order[done++]];
      const bool is_set = fork.test == Booster::Test::member;
      lists_.features.push_back(column_for(fork));
      lists_.modes.push_back(is_set ? member : fork.test == Booster::Test::less ? less : at_most);
      lists_.thresholds.push_back(is_set ? 0 : fork.value);
      rows_.push_back(fork.rows);
      lists_.missing_is_true.push_back(fork.missing_is_true ? 1 : 0);
      if (is_set) {
        std::ranges::copy(tree.members_of(fork), std::back_inserter(lists_.members));
        lists_.members.push_back(not_a_number);
      }
      add_child(fork.if_true, lists_.if_true, lists_.true_is_leaf);
      add_child(fork.if_false, lists_.if_false, lists_.false_is_leaf);
    }
  }

  std::optional<std::string> sums() && {
    if (lists_.roots.empty()) return std::nullopt;
    return with_linear_terms(ensemble());
  }

 private:
  /// The ensemble has a column for each way in which it reads a feature.
  std::int64_t column_for(const Booster::Fork& fork) {
    const std::int64_t bin = fork.feature - std::ssize(booster_.features);
    const bool is_whole = bin >= 0 || (fork.test == Booster::Test::member &&
                                       !booster_.features[fork.feature].categories.labels.empty());
    const Booster::Reading reading = is_whole ? Booster::Reading::plain : fork.reading;
    const auto [entry, is_new] =
        columns_.try_emplace({fork.feature, reading}, std::ssize(column_names_));
    if (is_new) {
      column_names_.push_back(
          (bin >= 0 ? fmt::format("statistic {}", bin) : booster_.features[fork.feature].name) +
          (reading == Booster::Reading::zero_is_missing ? " unless zero" : ""));
    }
    return entry->second;
  }

  /// The coefficients of each factor have a target of their own, after the true ones.
  std::int64_t target_for(const Booster::Tree& tree) {
    if (!tree.factor) return tree.target;
    const std::int64_t group =
        factors_.try_emplace(*tree.factor, std::ssize(factors_) + 1).first->second;
    return (group * std::ssize(booster_.bases)) + tree.target;
  }

  std::string read_as(Booster::Reading reading, const std::string& x, const std::string& name) {
    if (reading == Booster::Reading::plain) return x;
    if (reading == Booster::Reading::floored) return graph_.node("Floor", {x}, name);
    const std::string size = graph_.node("Abs", {x}, name);
    if (reading == Booster::Reading::zero_is_missing) {
      const std::string is_zero =
          graph_.node("LessOrEqual", {size, graph_.constant({lightgbm_zero})}, name);
      return graph_.node("Where", {is_zero, graph_.constant({not_a_number}), x}, name);
    }
    // No category is negative, so truncation differs from Floor only just below zero.
    return graph_.node("Where",
                       {graph_.node("Less", {size, graph_.constant({1})}, name),
                        graph_.constant({0}), graph_.node("Floor", {x}, name)},
                       name);
  }

  std::string tested_columns() {
    const std::string bins =
        booster_.statistics.bins.empty() ? "" : write_statistics(graph_, booster_, row_);
    Strings columns(columns_.size());
    for (const auto& [key, column] : columns_) {
      const auto [feature, reading] = key;
      const std::string& name = column_names_[column];
      const std::int64_t bin = feature - std::ssize(booster_.features);
      const std::string cell =
          bin >= 0 ? graph_.columns(bins, {bin}, name) : graph_.columns(row_, {feature}, name);
      columns[column] = read_as(reading, with_missing_as_nan(graph_, booster_, cell, name), name);
    }
    return graph_.side_by_side(columns, "columns");
  }

  std::string ensemble() {
    const std::string columns = tested_columns();
    EnsembleLists all = std::move(lists_);
    GraphWriter::Attributes attributes;
    attributes.push_back(
        GraphWriter::integer("n_targets", std::ssize(booster_.bases) * (std::ssize(factors_) + 1)));
    for (const auto& [name, values] : {std::pair("tree_roots", &all.roots),
                                       {"nodes_featureids", &all.features},
                                       {"nodes_truenodeids", &all.if_true},
                                       {"nodes_falsenodeids", &all.if_false},
                                       {"nodes_trueleafs", &all.true_is_leaf},
                                       {"nodes_falseleafs", &all.false_is_leaf},
                                       {"nodes_missing_value_tracks_true", &all.missing_is_true},
                                       {"leaf_targetids", &all.targets}})
      attributes.push_back(onnx::MakeAttribute(name, std::exchange(*values, {})));
    attributes.push_back(GraphWriter::list("nodes_modes", all.modes, DType::uint8));
    for (const auto& [name, values] : {std::pair("nodes_splits", &all.thresholds),
                                       {"leaf_weights", &all.weights},
                                       {"membership_values", &all.members}}) {
      if (!values->empty())
        attributes.push_back(GraphWriter::list(name, std::exchange(*values, {}), graph_.type()));
    }
    return graph_.node("TreeEnsemble", {columns}, "sums", std::move(attributes), "ai.onnx.ml");
  }

  std::string with_linear_terms(const std::string& sums) {
    if (factors_.empty()) return sums;
    const std::int64_t targets = std::ssize(booster_.bases);
    const auto group = [&](std::int64_t number) {
      return graph_.node("Slice",
                         {sums, graph_.indices({number * targets}),
                          graph_.indices({(number + 1) * targets}), graph_.indices({1})},
                         "coefficients");
    };
    Strings terms = {group(0)};
    for (const auto& [feature, number] : factors_) {
      // Where the feature is missing, all its coefficients are zero.
      const std::string coefficient = group(number);
      const std::string product =
          graph_.node("Mul", {coefficient, graph_.columns(row_, {feature}, "factor")}, "term");
      const std::string is_unused =
          graph_.node("Equal", {coefficient, graph_.constant({0})}, "is_unused");
      terms.push_back(graph_.node("Where", {is_unused, coefficient, product}, "term"));
    }
    return graph_.node("Sum", terms, "linear_sums");
  }

  GraphWriter& graph_;
  const Booster& booster_;
  const std::string& row_;
  Strings& column_names_;
  std::vector<float>& rows_;
  EnsembleLists lists_;
  std::map<std::pair<std::int64_t, Booster::Reading>, std::int64_t> columns_;
  std::map<std::int64_t, std::int64_t> factors_;
};

}  // namespace

std::optional<std::string> write_trees(GraphWriter& graph, const Booster& booster,
                                       const std::string& row, std::vector<double>& bases,
                                       Strings& column_names, std::vector<float>& training_rows) {
  EnsembleGraph ensemble(graph, booster, row, column_names, training_rows);
  for (const Booster::Tree& tree : booster.trees) {
    if (tree.forks[0].test == Booster::Test::leaf && !tree.factor)
      bases[tree.target] += tree.forks[0].value * booster.scale;
    else
      ensemble.add(tree);
  }
  return std::move(ensemble).sums();
}

std::string with_missing_as_nan(GraphWriter& graph, const Booster& booster, const std::string& x,
                                const std::string& name) {
  if (!booster.missing) return x;
  const std::string is_missing = graph.node("Equal", {x, graph.constant({*booster.missing})}, name);
  return graph.node("Where", {is_missing, graph.constant({not_a_number}), x}, name);
}

}  // namespace onnx2expr::importer

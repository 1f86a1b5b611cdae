#pragma once

#include <functional>
#include <map>
#include <span>

#include "importer/builder/value.h"
#include "importer/trees/ensemble.h"

namespace onnx2expr::importer {

/// Turns trees into one expr::Forest, with only the tests that the backend's forest evaluators
/// recognise, and with thresholds that are exactly floats.
class ForestBuilder {
 public:
  using LeafValue = std::function<double(const Ensemble::Fork&)>;

  /// `row` is a vector of float or double features.
  ForestBuilder(const Ensemble& ensemble, Value row) : ensemble_(ensemble), row_(std::move(row)) {}

  /// Adds a tree, given as its nodes with the children first. If it always gives the same number,
  /// returns that instead, since a bare number would break the forest. Throws Failure past a limit.
  std::optional<double> add(std::span<const std::uint32_t> tree, const LeafValue& leaf_value);

  /// The sum of the trees that were added, as a double.
  Value finish() &&;

 private:
  using Split = expr::Forest::Split;
  using Test = expr::Forest::Test;

  /// A converted node, and how large the tree under it is when it is written out.
  struct Subtree {
    std::uint32_t index = 0;
    int depth = 0;
    double characters = 0;
  };

  Subtree convert(const Ensemble::Fork& node, Subtree if_true, Subtree if_false);
  Subtree ordered_split(const Ensemble::Fork& node, Subtree if_true, Subtree if_false);
  Subtree set_split(const Ensemble::Fork& node, Subtree if_true, Subtree if_false);
  Subtree flag_split(const Ensemble::Fork& node, Subtree if_true, Subtree if_false);
  Subtree push(Split split, Subtree if_true, Subtree if_false);
  bool same(std::uint32_t first, std::uint32_t second) const;
  std::vector<double> members_of(const Ensemble::Fork& node) const;

  expr::Id feature(std::uint32_t index);
  std::uint32_t slot(expr::Id feature);

  const Ensemble& ensemble_;
  Value row_;
  expr::Forest forest_;
  std::vector<std::pair<Subtree, Subtree>> children_;  ///< Of each set in the forest.
  std::vector<Subtree> converted_;
  std::map<std::uint32_t, expr::Id> features_;
  std::map<expr::Id, std::uint32_t> slots_;
};

}  // namespace onnx2expr::importer

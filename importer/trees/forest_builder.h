#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include <deque>
#include "expr/forests/growing_forest.h"
#include "importer/builder/builder.h"
#include "importer/trees/ensemble.h"

namespace onnx2expr::importer {

/// Turns trees into one expr::Forest, which has fewer kinds of tests than ONNX.
class ForestBuilder {
 public:
  using LeafValue = std::function<double(const Ensemble::Fork&)>;

  /// `row` is a vector of float or double features.
  ForestBuilder(const Ensemble& ensemble, Value row) : ensemble_(ensemble), row_(std::move(row)) {}

  /// Adds a tree, given as its nodes with the children first. If it always gives the same number,
  /// returns that instead, since a bare number would break the forest. Throws Error past a limit.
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

  /// Tests for equality with one feature that all lead to the same place, as exporters write a set.
  struct Chain {
    const Ensemble::Fork* test;
    Subtree if_member;
    Subtree otherwise;
    const Chain* rest;  ///< The tests that a row meets after this one. Null for none.
  };

  /// A node's chain becomes a split only when something other than a longer chain leads to it.
  struct Converted {
    std::optional<Subtree> subtree;
    const Chain* chain = nullptr;
  };

  Subtree subtree_of(Converted& node);
  Converted convert(const Ensemble::Fork& node, Converted& if_true, Converted& if_false);
  Subtree ordered_split(const Ensemble::Fork& node, Subtree if_true, Subtree if_false);
  Subtree set_split(const Chain& chain);
  Subtree push(Split split, Subtree if_true, Subtree if_false);
  bool same(std::uint32_t first, std::uint32_t second) const;
  /// The slot of a cell of the row, with all the digits of its type and no more.
  std::uint32_t slot(std::uint32_t feature);

  const Ensemble& ensemble_;
  Value row_;
  expr::GrowingForest trees_;
  int depth_ = 0;
  std::vector<Converted> converted_;
  std::deque<Chain> chains_;
  std::map<std::uint32_t, std::uint32_t> slots_;
  /// By the feature and the bits of the members.
  std::map<std::pair<std::uint32_t, std::set<std::uint64_t>>, std::uint32_t> sets_;
};

}  // namespace onnx2expr::importer

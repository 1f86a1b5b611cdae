#pragma once

#include <map>

#include "expr/ir/term.h"

namespace onnx2expr::expr {

/// A forest in the making, with the features that it tests.
struct GrowingForest {
  /// The number by which splits name a feature.
  std::uint32_t slot(Id feature) {
    return slots.try_emplace(feature, static_cast<std::uint32_t>(slots.size())).first->second;
  }

  Ids features() const {
    Ids all(slots.size());
    for (const auto& [id, position] : slots) all[position] = id;
    return all;
  }

  /// The position of the new split.
  std::uint32_t add(const Forest::Split& split) {
    forest.splits.push_back(split);
    return static_cast<std::uint32_t>(forest.splits.size() - 1);
  }

  /// The position of the new set.
  std::uint32_t add(std::vector<double> set) {
    forest.sets.push_back(std::move(set));
    return static_cast<std::uint32_t>(forest.sets.size() - 1);
  }

  Id finish(Graph& graph) && {
    Ids tested = features();
    return graph.forest(std::move(forest), std::move(tested));
  }

  Forest forest;
  std::map<Id, std::uint32_t> slots;
};

/// What the functions that are made from a tested feature are named after.
inline std::string name_of_feature(Term feature) {
  return feature->op == Op::reference ? feature->names[0] : feature.graph().label(feature.id());
}

}  // namespace onnx2expr::expr

#pragma once

#include <map>
#include "expr/ir/forest.h"
#include "importer/builder/builder.h"

namespace onnx2expr::importer {

/// A forest in the making, with the features that it tests.
struct GrowingForest {
  /// The number by which splits name a feature.
  std::uint32_t slot(expr::Id feature);
  expr::Ids features() const;
  /// The position of the new split.
  std::uint32_t add(const expr::Forest::Split& split);
  expr::Id finish(expr::Graph& graph) &&;

  expr::Forest forest;
  std::map<expr::Id, std::uint32_t> slots;
};

/// The feature or the function that trees test for a cell of a vector, with all the digits of its
/// type and no more.
expr::Id tested_feature(const Value& features, std::int64_t index);

}  // namespace onnx2expr::importer

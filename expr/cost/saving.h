#pragma once

#include "expr/ir/walk.h"

namespace onnx2expr::expr {

/// How often work is done that can be left to the feed, for each time that a document is ranked.
inline constexpr double share_of_feed = 1e-4;

/// In nanoseconds.
struct Time {
  double per_document = 0;
  double per_query = 0;

  /// With each document's share of the query's time.
  double for_one_of(double documents) const { return per_document + (per_query / documents); }
};

Time saving_of(const Graph& graph, const Difference& difference);

}  // namespace onnx2expr::expr

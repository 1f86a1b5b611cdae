#pragma once

#include <set>

#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// The values that a model singles out.
struct InterestingValues {
  explicit InterestingValues(const model::GraphDef& graph);

  Strings words = {"unseen"};
  Ints categories;
  std::vector<float> keys;                                ///< NaN may be one.
  std::map<std::int64_t, std::vector<float>> thresholds;  ///< By feature.
  bool takes_nan = false;                                 ///< In any input.
  /// The values that reach a test for NaN, and those that reach a remainder or a bit operation.
  std::set<std::string> tested_for_nan;
  std::set<std::string> hashed;
};

}  // namespace onnx2expr::importer

#pragma once

#include <set>
#include <string>

#include "importer/builder/builder.h"
#include "importer/graph/operator.h"
#include "importer/onnx/model.h"

namespace onnx2expr::importer {

/// What a runtime that takes the model node by node does in one evaluation.
struct Workload {
  /// Adds a node, which has been lowered from `inputs` to `results`. One that is a part of ONNX's
  /// definition of an operator counts only for its products.
  void add(const model::NodeDef& node, std::span<const Item* const> inputs, const Items& results,
           bool is_definition);

  /// An estimate for ONNX Runtime, on the processor that expr::estimate() stands for. See
  /// docs/performance.md.
  double nanoseconds() const;

  double nodes = 0;
  double cells = 0;     ///< Of the results that are not views of an input.
  double products = 0;  ///< Of matrices and convolutions.
  double weights = 0;   ///< The constant cells that those products read.
  double splits = 0;    ///< On the way through all trees.
  bool is_quantized = false;
};

/// What lowering sees of the nodes that are computed at run time.
struct Census {
  Workload workload;
  /// How many results so far were floats of 16 bits or less.
  std::int64_t narrow_results = 0;
  /// The main graph's values that have such a result on the way to them.
  std::set<std::string, std::less<>> narrow_values;
};

bool is_narrow_at_run_time(const Item& item);

}  // namespace onnx2expr::importer

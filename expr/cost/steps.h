#pragma once

#include <cstdint>
#include <string_view>

#include "expr/cost/estimate.h"
#include "expr/ir/graph.h"

/// Which kernel of the C++ backend an operation gets, and about how long it takes there.
namespace onnx2expr::expr {

/// How many labels a mapped dimension is taken to have.
inline constexpr double typical_rows = 16;

struct Step {
  Kernel kernel = Kernel::none;
  double nanoseconds = 0;
  /// Whether the kernel also does the product under this sum, or the body of this generator.
  bool absorbs_operand = false;
};

/// The node's own step, without those of its operands. A peek's source counts as a name.
Step step_of(const Graph& graph, Id id);

/// The fast-forest evaluator wins up to this many leaves in a tree, and loses from about 256.
inline constexpr std::int64_t max_leaves_for_fast_forest = 64;
/// The largest number of leaves in a tree, or 0 for a forest that the evaluator does not take.
std::int64_t leaves_for_fast_forest(const Forest& forest);
/// It visits every split whose test fails, whether or not that lies on a row's way.
double time_of_fast_forest(double splits, double share_of_failures);

/// What finite_or() adds for a value of this type.
double time_of_finite_check(const Type& type);

}  // namespace onnx2expr::expr

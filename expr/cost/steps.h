#pragma once

#include <cstdint>
#include <string_view>

#include "expr/cost/estimate.h"
#include "expr/ir/graph.h"

/// Which kernel of the C++ backend an operation gets, and about how long it takes there.
namespace onnx2expr::expr {

/// How many labels a mapped dimension is taken to have.
inline constexpr double typical_rows = 16;

/// Nanoseconds for calling a function, and for one operation in a function of scalars.
inline constexpr double function_call = 12;
inline constexpr double compiled_operation = 0.6;
/// The backend sets up each function again for each query.
inline constexpr double function_set_up = 400;

/// To read one element of an array of bytes or strings, the backend copies each of them.
inline constexpr double copied_element = 0.33;

struct Step {
  Kernel kernel = Kernel::none;
  double nanoseconds = 0;
  /// Whether the kernel also does the product under this sum, or the body of this generator.
  bool absorbs_operand = false;
};

/// The node's own step, without those of its operands. A peek's source counts as a name.
Step step_of(const Graph& graph, Id id);

/// What finite_or() adds for a value of this type.
double time_of_finite_check(const Type& type);

}  // namespace onnx2expr::expr

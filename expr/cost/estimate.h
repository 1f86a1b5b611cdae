#pragma once

#include <string>
#include <vector>

#include "expr/syntax/program.h"

namespace onnx2expr::expr {

/// The code in the C++ backend that an operation gets.
enum class Kernel : std::uint8_t {
  none,  ///< A name or a number.
  precomputed,
  free_view,
  table_copy,
  interpreted_generator,
  peek,
  literal,
  concat,
  vector_arithmetic,
  builtin_per_cell,
  lambda_per_cell,
  scalar,
  reduce,
  dot_product,
  matrix_vector,
  matrix_matrix,
  compiled,  ///< A whole function of scalars.
  fast_forest,
  forest,
  mapped,  ///< Any operation on tensors with labels.
};

std::string_view to_string(Kernel kernel);

struct FunctionCost {
  std::string name;
  Side side = Side::constant;
  /// Whether ranking computes it: by the score if there is one, and otherwise by the outputs.
  bool is_needed = false;
  double nanoseconds = 0;
  std::vector<Kernel> kernels = {};  ///< In the order in which they run.
  std::vector<std::string> calls = {};
};

struct Estimate {
  /// For each document, or for each query if nothing depends on the document.
  double microseconds_per_evaluation() const;

  /// The same, where a document also bears its share of all that is done once for a query.
  double microseconds_for_one_of(double hits) const;

  std::vector<FunctionCost> functions;  ///< As in the program.
  double nanoseconds_per_document = 0;
  double nanoseconds_per_query = 0;
  double nanoseconds_in_container = 0;  ///< The container's part of the time for each document.
  int chained_functions = 0;
  int levels = 0;  ///< Of operations, along the longest path.
};

/// What an expression of an application costs, with all that it reaches.
struct ReachedCost {
  double nanoseconds_per_document = 0;
  double nanoseconds_per_query = 0;
  /// The written models by their names, and the others as `onnx(m)`, `lightgbm("f")` and so on.
  std::vector<std::string> models = {};
  /// The models and the rank features that have no estimate, and so count as nothing.
  std::vector<std::string> unestimated = {};
};

/// A rule of the optimiser that fired, and what that saved in all.
struct RuleSaving {
  std::string rule;
  int times = 0;
  double nanoseconds_per_document = 0;
  double nanoseconds_per_query = 0;
};

/// What a larger budget for constants would buy.
struct MissedSaving {
  std::int64_t extra_bytes = 0;  ///< The whole budget.
  double nanoseconds_per_document = 0;
};

/// Some values that a document could store, and the time for a document that has them.
struct StorageChoice {
  std::int64_t bytes = 0;
  double nanoseconds = 0;
  std::vector<std::string> values = {};  ///< By the model's names for them.
  bool is_chosen = false;
};

/// What a program costs where it runs, judged from its text, if stored values are current. Each
/// function has its time in the backend. Throws Error.
Estimate estimate(const Program& program);

/// Two estimates that differ by a smaller factor may well be in the wrong order.
inline constexpr double error_of_estimates = 1.5;

/// The container takes about this many times as long over tensors; see docs/performance.md.
inline constexpr double container_slowdown = 100;

}  // namespace onnx2expr::expr

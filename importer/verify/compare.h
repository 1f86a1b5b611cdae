#pragma once

#include <span>

#include "expr/eval/evaluator.h"
#include "importer/data/array.h"

namespace onnx2expr::importer {

/// A cell agrees if `|actual - expected| <= absolute + relative * |expected|`. Integers, labels,
/// infinities and NaN must be the same.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Comparison {
  std::int64_t finite_cells = 0;
  double worst_error = 0;  ///< Absolute. Infinite where a cell is of another kind.
  std::string mismatch;    ///< The cell that is furthest out of tolerance. Empty if all agree.
  /// That cell's value, and what it should be.
  std::optional<std::pair<double, double>> values = {};
};

/// The cells of `output`, or some of them.
Comparison compare_cells(const expr::Output& output, std::span<const double> actual,
                         std::span<const double> wanted, const Tolerance& tolerance);

/// Compares one output, among the values of all functions, with what it should be.
Comparison compare_output(const expr::Output& output, const expr::Values& functions,
                          const Array& expected, const Tolerance& tolerance);

/// `expected` as the output's function gives it: padded with zeros, and a label as its index. Empty
/// if it does not fit.
std::vector<double> as_emitted(const expr::Output& output, const Array& expected);

}  // namespace onnx2expr::importer

#include "importer/verify/compare.h"

#include <algorithm>
#include <cmath>

#include "expr/base/failure.h"
#include "importer/builder/layout.h"
#include "importer/verify/features.h"

namespace onnx2expr::importer {
namespace {

/// A label is compared as its index.
double wanted_cell(const expr::Output& output, const Array& expected, std::int64_t offset) {
  if (expected.dtype != DType::string) return expected.at(offset).number();
  const auto found = std::ranges::find(output.labels, expr::Label(expected.string_at(offset)));
  return static_cast<double>(found == output.labels.end() ? -1 : found - output.labels.begin());
}

/// Whether `actual` is `expected` padded along one axis from `length` on.
bool is_padded(const Shape& actual, const Shape& expected, double length) {
  if (actual.size() != expected.size()) return false;
  for (std::size_t axis = 0; axis < actual.size(); ++axis) {
    Shape padded = expected;
    padded[axis] = actual[axis];
    if (padded == actual && static_cast<double>(expected[axis]) == length &&
        expected[axis] <= actual[axis])
      return true;
  }
  return false;
}

}  // namespace

Comparison compare_output(const expr::Output& output, const expr::Values& functions,
                          const Array& expected, const Tolerance& tolerance) {
  const Array actual = from_interface(functions.at(output.function));
  if (output.length_function.empty() && actual.shape != expected.shape) {
    return {
        0, infinity,
        fmt::format("its shape is {}, not {}", to_string(actual.shape), to_string(expected.shape))};
  }
  if (!output.length_function.empty()) {
    const double length = functions.at(output.length_function).cells[0];
    if (!is_padded(actual.shape, expected.shape, length)) {
      return {0, infinity,
              fmt::format("its length is {} within the shape {}, but its shape should be {}",
                          length, to_string(actual.shape), to_string(expected.shape))};
    }
  }
  std::vector<double> wanted(static_cast<std::size_t>(actual.size()));
  Layout real_cells = Layout::row_major(actual.shape);
  for (std::size_t axis = 0; axis < expected.shape.size(); ++axis)
    real_cells.axes[axis].size = expected.shape[axis];
  std::int64_t next = 0;
  for_each_cell<1>({&real_cells},
                   [&](const auto& at) { wanted[at[0]] = wanted_cell(output, expected, next++); });

  Comparison comparison;
  double worst_excess = 0;
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    const double got = actual.at(i).number();
    const bool is_finite = std::isfinite(wanted[i]);
    comparison.finite_cells += is_finite ? 1 : 0;
    if (got == wanted[i] || (std::isnan(got) && std::isnan(wanted[i]))) continue;
    const double error = is_finite && !std::isnan(got) ? std::fabs(got - wanted[i]) : infinity;
    const bool is_loose = is_finite && is_float(expected.dtype);
    const double excess =
        error - (is_loose ? tolerance.absolute + (tolerance.relative * std::fabs(wanted[i])) : 0);
    comparison.worst_error = std::max(comparison.worst_error, error);
    if (excess > worst_excess) {
      worst_excess = excess;
      comparison.mismatch =
          fmt::format("cell {} is {:.9g}, but should be {:.9g}", i, got, wanted[i]);
    }
  }
  return comparison;
}

}  // namespace onnx2expr::importer

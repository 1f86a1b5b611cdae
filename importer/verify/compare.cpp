#include "importer/verify/compare.h"

#include <algorithm>
#include <cmath>

#include "expr/base/error.h"
#include "importer/builder/layout.h"
#include "importer/rows/features.h"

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
  const bool has_rows = !output.type.is_dense();
  if (output.length_function.empty() &&
      (has_rows ? actual.size() != expected.size() : actual.shape != expected.shape)) {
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
  return compare_cells(output, std::get<std::vector<double>>(actual.cells),
                       as_emitted(output, expected), tolerance);
}

std::vector<double> as_emitted(const expr::Output& output, const Array& expected) {
  const Shape shape = output.type.is_dense() ? interface_shape(output.type) : expected.shape;
  const Shape& real = expected.size() == cell_count(shape) ? shape : expected.shape;
  if (!std::ranges::equal(real, shape, std::less_equal())) return {};
  std::vector<double> cells(static_cast<std::size_t>(cell_count(shape)));
  Layout real_cells = Layout::row_major(shape);
  for (std::size_t axis = 0; axis < real.size(); ++axis) real_cells.axes[axis].size = real[axis];
  std::int64_t next = 0;
  for_each_cell<1>({&real_cells},
                   [&](const auto& at) { cells[at[0]] = wanted_cell(output, expected, next++); });
  return cells;
}

Comparison compare_cells(const expr::Output& output, std::span<const double> actual,
                         std::span<const double> wanted, const Tolerance& tolerance) {
  // A file need not say which of its numbers are integers, but the model does.
  const bool is_real = is_float(dtype_named(output.dtype).value_or(DType::float32));
  Comparison comparison;
  double worst_excess = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double got = actual[i];
    const bool is_finite = std::isfinite(wanted[i]);
    comparison.finite_cells += is_finite ? 1 : 0;
    if (got == wanted[i] || (std::isnan(got) && std::isnan(wanted[i]))) continue;
    const double error = is_finite && !std::isnan(got) ? std::fabs(got - wanted[i]) : infinity;
    const double allowed = tolerance.absolute + (tolerance.relative * std::fabs(wanted[i]));
    const double excess = error - (is_finite && is_real ? allowed : 0);
    comparison.worst_error = std::max(comparison.worst_error, error);
    if (excess > worst_excess) {
      worst_excess = excess;
      comparison.values = {got, wanted[i]};
      comparison.mismatch = fmt::format("cell {0} is {1:.{3}g}, but should be {2:.{3}g}", i, got,
                                        wanted[i], is_real ? 9 : 17);
    }
  }
  return comparison;
}

}  // namespace onnx2expr::importer

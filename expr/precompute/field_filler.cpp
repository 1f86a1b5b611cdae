#include "expr/precompute/field_filler.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace onnx2expr::expr {
namespace {

// A fifth of what `verify` allows.
constexpr double max_effect = 2e-5;

}  // namespace

FieldFiller::FieldFiller(const Precomputation& precomputation)
    : precomputation_(precomputation),
      bindings_(precomputation.bindings, Evaluator::Products::in_float),
      values_(precomputation.values, Evaluator::Products::in_float) {}

Tensor FieldFiller::compute(Values attributes) const {
  attributes.merge(bindings_.outputs(attributes));
  return std::move(values_.outputs(attributes).begin()->second);
}

std::optional<Tensor> FieldFiller::fill(const Values& attributes) const {
  Tensor field = compute(attributes);
  const double unseen = field.cells[precomputation_.resolution];
  const bool is_reliable =
      std::ranges::all_of(field.cells, [](double cell) { return std::isfinite(cell); }) &&
      withstands(attributes, field, unseen) && withstands(attributes, field, -unseen);
  return is_reliable ? std::optional(std::move(field)) : std::nullopt;
}

/// Mostly the change is too small for a float to hold, and nothing needs computing.
bool FieldFiller::withstands(Values attributes, const Tensor& field, double change) const {
  std::minstd_rand signs;  // NOLINT(cert-*, *-random-generator-seed): the same for every document
  bool has_changed = false;
  for (const auto& [name, holds_integers] : precomputation_.summed) {
    Tensor& tensor = attributes.at(name);
    const double step = holds_integers ? std::trunc(change) : change;
    for (double& cell : tensor.cells) {
      const double moved =
          store_in(tensor.type.cell() == CellType::float64 ? CellType::float64 : CellType::float32,
                   cell + (signs() % 2 == 0 ? step : -step));
      has_changed |= std::exchange(cell, moved) != moved;
    }
  }
  if (!has_changed) return true;
  const auto values_in = [&](const Tensor& tensor) {
    return std::span(tensor.cells).subspan(precomputation_.checksum_cells);
  };
  return std::ranges::equal(
      values_in(field), values_in(compute(std::move(attributes))), [](double before, double after) {
        return std::abs(after - before) <= max_effect * std::max(1.0, std::abs(before));
      });
}

}  // namespace onnx2expr::expr

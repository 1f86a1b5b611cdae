#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "expr/values/type.h"

namespace onnx2expr::expr {

/// The immutable cells of a dense constant, in row-major order. Copies share them.
class Cells {
 public:
  Cells() = default;
  explicit Cells(std::shared_ptr<const std::vector<float>> cells) : floats_(std::move(cells)) {}
  explicit Cells(std::vector<float> cells)
      : floats_(std::make_shared<const std::vector<float>>(std::move(cells))) {}
  explicit Cells(std::vector<double> cells)
      : doubles_(std::make_shared<const std::vector<double>>(std::move(cells))) {}

  bool holds_floats() const { return floats_ != nullptr; }
  std::size_t size() const { return floats_ ? floats_->size() : doubles_ ? doubles_->size() : 0; }
  double operator[](std::size_t i) const { return floats_ ? (*floats_)[i] : (*doubles_)[i]; }

  /// Calls `visitor` with the cells as a span of floats or of doubles.
  template <typename Visit>
  auto visit(Visit visitor) const {
    if (floats_) return visitor(std::span<const float>(*floats_));
    return visitor(doubles_ ? std::span<const double>(*doubles_) : std::span<const double>());
  }

  std::span<const std::byte> bytes() const {
    return visit([](auto cells) { return std::as_bytes(cells); });
  }

 private:
  std::shared_ptr<const std::vector<float>> floats_;
  std::shared_ptr<const std::vector<double>> doubles_;
};

/// A value in the evaluator: a scalar, a dense tensor, or dense blocks under mapped labels.
struct Tensor {
  Type type;
  /// Block after block, each in row-major order, already rounded to the cell type.
  std::vector<double> cells;
  /// For a type with mapped dimensions, each block's label in each of them.
  std::vector<Names> labels = {};

  static Tensor scalar(double value) { return {Type(), {value}}; }

  /// With mapped dimensions, it has no cells.
  static Tensor zeros(const Type& type) {
    return {type, std::vector<double>(type.is_dense() ? static_cast<std::size_t>(type.size()) : 0)};
  }

  /// `keys` are the labels along its one mapped dimension, if it has one.
  static Tensor of(const Type& type, const Cells& cells, const Names& keys = {});

  /// Rounds the cells to the cell type.
  Tensor&& stored() &&;
  /// As a constant of its type holds them.
  Cells to_cells() const {
    return type.cell() == CellType::float64 ? Cells(cells)
                                            : Cells(std::vector<float>(cells.begin(), cells.end()));
  }

  /// As a tensor literal, or a number.
  std::string to_string() const;
};

}  // namespace onnx2expr::expr

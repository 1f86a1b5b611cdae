#pragma once

#include <string>
#include <vector>

#include "expr/values/cells.h"
#include "expr/values/type.h"

namespace onnx2expr::expr {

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

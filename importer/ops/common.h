#pragma once

#include "importer/ops/operators.h"

/// Formulas that operators of several families share.
namespace onnx2expr::importer {

/// The second operand of a binary operator. Before opset 7, its `axis` attribute said where the
/// operand lines up with the first.
Value second_operand(const Node& n);

/// An activation of one cell, by its ONNX name. `alpha` and `beta` default as in that operator.
Value activation(const Value& x, std::string_view name, std::optional<double> alpha = {},
                 std::optional<double> beta = {});
Value gelu(const Value& x, bool tanh_approximation);

/// Zero mean and unit variance over `axes`.
struct Standardized {
  Value value;
  Value mean;
  Value inverse_deviation;
};
Standardized standardize(const Value& x, const Axes& axes, double epsilon);

/// 1 where two texts are equal, also if Vespa has read one of them from a query as a number.
Value equal_text(const Node& n, const Value& x, const Value& y, DType dtype);

/// A matrix, transposed if the node has that flag.
Value matrix_operand(const Node& n, const Value& x, std::string_view transpose_flag);

/// For Gather-like nodes: the rows of `data` that the last axis of `indices` addresses, as
/// row-major offsets into the first axes of `data` after `batch_axes`.
Value flat_offsets(const Shape& data, const Value& indices, std::int64_t batch_axes);

/// `target` with the rows at `offsets` replaced by the rows of `updates`, or combined with them.
Value scatter_rows(const Value& target, const Value& offsets, const Value& updates,
                   std::optional<Aggregator> combine);

}  // namespace onnx2expr::importer

#pragma once

#include "importer/graph/node.h"

namespace onnx2expr::importer {

/// Arithmetic on quantised tensors, in the order of ONNX Runtime's, so that both round alike.

struct Quantized {
  /// From three inputs in a row, of which the last may be left out.
  static Quantized input(const Node& n, std::size_t first);

  Value real() const;

  Value steps;
  Value scale;
  Value zero_point;
};

/// To uint8, with the scale that the tensor's own extremes call for.
Quantized quantize_by_range(const Value& x);

/// Rounds to the nearest integer, adds the zero point, and saturates.
Value to_integers(const Value& steps, const Value& zero_point);

/// A parameter that is either one for all, or a vector along `axis`, or already of the right shape.
Value per_axis(const Value& parameter, std::int64_t axis, std::int64_t rank);

/// These two give exact sums, as floats or doubles.
Value integer_matmul(const Value& a, const std::optional<Value>& a_zero, const Value& b,
                     const std::optional<Value>& b_zero);
Value integer_conv(const Node& n, const Value& x, const std::optional<Value>& x_zero,
                   const Value& w, const std::optional<Value>& w_zero);
Value as_float(const Value& sums, const std::optional<Value>& bias = std::nullopt);

/// The real product. `b` may have a scale and a zero point for each column.
Value matmul(const Quantized& a, const Quantized& b);

/// The product of the scales of a QLinear operator's operands, over the scale of its result.
Value rescaling(const Value& left, const Value& right, const Value& result);

/// From and to the layout that the node's `channels_last` asks for.
Value channels_first(const Node& n, const Value& x);
Value channels_back(const Node& n, const Value& y);

}  // namespace onnx2expr::importer

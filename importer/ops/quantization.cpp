#include "importer/ops/common.h"
#include "importer/ops/sliding_window.h"

namespace onnx2expr::importer {
namespace {

/// A scale or a zero point, lined up with `x`: one for all, one along an axis, or one a block.
Value lined_up(const Node& n, const Value& parameter, const Value& x) {
  if (parameter.size() == 1) return reshape(parameter, {});
  const std::int64_t axis = n.integer("axis", 1);
  const std::int64_t block = n.integer("block_size", 0);
  if (block <= 0) return broadcast_to(along(parameter, axis, x.rank()), x.shape());
  const Value repeated = repeat_each(parameter, axis, std::min(block, x.dim(axis)));
  return broadcast_to(slice(repeated, axis, 0, x.dim(axis)), x.shape());
}

/// Rounds to the nearest integer, adds the zero point, and saturates.
Value to_integers(const Value& steps, const Value& zero_point) {
  const DType dtype = zero_point.dtype();
  return join(exact(steps), zero_point, dtype, [&](const Scalar& a, const Scalar& zero) {
    // The clamp also catches the numbers that are too large for this way of rounding.
    constexpr double rounder = 0x1.8p52;
    return minimum(maximum(((a + rounder) - rounder) + zero, lowest(dtype)), highest(dtype));
  });
}

Value quantize_linear(Node& n) {
  const std::int64_t requested = n.integer("output_dtype", 0);
  const DType dtype = n.has_input(2)   ? n.input(2).dtype()
                      : requested != 0 ? dtype_numbered(requested)
                                       : DType::uint8;
  const DType own = n.integer("precision", 0) != 0 ? n.dtype("precision") : n.input(1).dtype();
  const DType precision = is_float(own) && info(own).bits > 8 ? own : DType::float32;
  const Value x = cast(n.input(0), precision);
  const Value steps = x / lined_up(n, cast(n.input(1), precision), x);
  const Value zero_point =
      n.has_input(2) ? lined_up(n, n.input(2), x) : n.builder().scalar(0, dtype);
  if (!is_float(dtype)) return to_integers(steps, zero_point);
  return cast(steps + zero_point, dtype, {.saturate = n.flag("saturate", true)});
}

Value dequantize_linear(Node& n) {
  const Value& x = n.input(0);
  const DType dtype =
      n.integer("output_dtype", 0) != 0 ? n.dtype("output_dtype") : n.input(1).dtype();
  const Value steps =
      n.has_input(2) ? join(x, lined_up(n, n.input(2), x), DType::float32, std::minus()) : x;
  return join(steps, lined_up(n, n.input(1), x), dtype, std::multiplies());
}

Values dynamic_quantize_linear(Node& n) {
  const Value& x = n.input(0);
  const auto extreme = [&](Aggregator aggregator) {
    return reshape(reduce(x, aggregator, axes_between(0, x.rank())), {});
  };
  const Value low = minimum(extreme(Aggregator::min), x.like(0));
  const Value range = maximum(extreme(Aggregator::max), x.like(0)) - low;
  const Value scale = map(range, [](const Scalar& a) { return select(equal(a, 0), 1, a / 255); });
  const Value zero_point = to_integers((low * -1) / scale, n.builder().scalar(0, DType::uint8));
  return {to_integers(x / scale, zero_point), scale, zero_point};
}

/// The type in which a sum of so many products of bytes is exact. Float is much the faster.
DType accumulator(std::int64_t terms) {
  constexpr std::int64_t largest_product = std::int64_t{255} * 255;
  return terms <= (1 << 24) / largest_product ? DType::float32 : DType::float64;
}

/// A parameter that is either one for all, or a vector along `axis`, or already of the right shape.
Value per_axis(const Value& parameter, std::int64_t axis, std::int64_t rank) {
  if (parameter.size() == 1) return reshape(parameter, {});
  return parameter.rank() == 1 ? along(parameter, axis, rank) : parameter;
}

Value centered(const Value& x, const std::optional<Value>& zero_point, std::int64_t axis,
               DType dtype) {
  if (!zero_point) return cast(x, dtype);
  return join(x, broadcast_to(per_axis(*zero_point, axis, x.rank()), x.shape()), dtype,
              std::minus());
}

Value integer_matmul(const Value& a, const std::optional<Value>& a_zero, const Value& b,
                     const std::optional<Value>& b_zero) {
  const DType dtype = accumulator(a.dim(-1));
  const Value left = centered(a, a_zero, -2, dtype);
  return matmul(left, centered(b, b_zero, -1, dtype));
}

Value integer_conv(const Node& n, const Value& x, const std::optional<Value>& x_zero,
                   const Value& w, const std::optional<Value>& w_zero) {
  const DType dtype = accumulator(to_matrix(w, 1).dim(1));
  const Value input = centered(x, x_zero, 1, dtype);
  return convolve(n, input, centered(w, w_zero, 0, dtype));
}

Value as_int32(const Value& sums) { return map(sums, DType::int32, std::identity()); }

Value as_float(const Value& sums, const std::optional<Value>& bias = std::nullopt) {
  return bias ? join(sums, *bias, DType::float32, std::plus()) : cast(sums, DType::float32);
}

/// The product of the scales of a QLinear operator's operands, over the scale of its result.
Value rescaling(const Value& left, const Value& right, const Value& result) {
  return (cast(left, DType::float32) * right) / result;
}

Value qlinear_matmul(Node& n) {
  const Value sums = integer_matmul(n.input(0), n.input(2), n.input(3), n.input(5));
  const Value factor =
      rescaling(per_axis(n.input(1), 0, 2), per_axis(n.input(4), 1, 2), per_axis(n.input(6), 0, 2));
  const Value zero_point = per_axis(n.input(7), 0, 2);
  if (is_float(zero_point.dtype())) {
    return cast((as_float(sums) * factor) + zero_point, zero_point.dtype());
  }
  return to_integers(as_float(sums) * factor, zero_point);
}

Value qlinear_conv(Node& n) {
  const Value sums = integer_conv(n, n.input(0), n.input(2), n.input(3), n.input(5));
  const auto per_channel = [&](std::size_t index) {
    return per_axis(n.input(index), 1, sums.rank());
  };
  const Value biased = n.has_input(8) ? as_float(sums, per_channel(8)) : as_float(sums);
  return to_integers(biased * rescaling(per_channel(1), per_channel(4), per_channel(6)),
                     per_channel(7));
}

Value quantized_gemm(Node& n) {
  const Value sums = integer_matmul(matrix_operand(n, n.input(0), "transA"), n.input(2),
                                    matrix_operand(n, n.input(3), "transB"), n.input(5));
  const Value factor = rescaling(reshape(n.input(1), {}) * n.real("alpha", 1), n.input(4),
                                 n.optional_input(7).value_or(n.input(1).like(1)));
  const Value result = as_float(sums, n.optional_input(6)) * factor;
  return n.has_input(8) ? to_integers(result, reshape(n.input(8), {})) : result;
}

}  // namespace

void add_quantization(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.add("QuantizeLinear", 10, quantize_linear);
  ops.add("DequantizeLinear", 10, dequantize_linear);
  ops.add("DynamicQuantizeLinear", 11, dynamic_quantize_linear);
  ops.add("MatMulInteger", 10, [](Node& n) {
    return as_int32(
        integer_matmul(n.input(0), n.optional_input(2), n.input(1), n.optional_input(3)));
  });
  ops.add("ConvInteger", 10, [](Node& n) {
    return as_int32(
        integer_conv(n, n.input(0), n.optional_input(2), n.input(1), n.optional_input(3)));
  });
  ops.add("QLinearMatMul", 10, qlinear_matmul);
  ops.add("QLinearConv", 10, qlinear_conv);
  registry.domain(microsoft_domain).add("QGemm", 1, quantized_gemm);
}

}  // namespace onnx2expr::importer

#include "importer/ops/common.h"
#include "importer/ops/quantized.h"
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

Value as_int32(const Value& sums) { return map(sums, DType::int32, std::identity()); }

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
  const Value sums =
      integer_conv(n, channels_first(n, n.input(0)), n.input(2), n.input(3), n.input(5));
  const auto per_channel = [&](std::size_t index) {
    return per_axis(n.input(index), 1, sums.rank());
  };
  const Value biased = n.has_input(8) ? as_float(sums, per_channel(8)) : as_float(sums);
  const Value steps = biased * rescaling(per_channel(1), per_channel(4), per_channel(6));
  return channels_back(n, to_integers(steps, per_channel(7)));
}

/// `a` times the weights of input 1, plus a bias.
Value real_product(const Node& n, const Quantized& a, std::size_t scale, std::size_t zero_point,
                   std::size_t bias) {
  const Value& b = n.input(1);
  const Value product =
      matmul(a, {b, n.input(scale), n.optional_input(zero_point).value_or(b.like(0))});
  return n.has_input(bias) ? product + n.input(bias) : product;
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
  ops.add("DynamicQuantizeLinear", 11, [](Node& n) {
    const Quantized y = quantize_by_range(n.input(0));
    return Values{y.steps, y.scale, y.zero_point};
  });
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

  Registry::Domain microsoft = registry.domain(microsoft_domain);
  microsoft.add("QuantizeLinear", 1, quantize_linear);
  microsoft.add("DequantizeLinear", 1, dequantize_linear);
  microsoft.add("QLinearConv", 1, qlinear_conv);
  microsoft.add("QGemm", 1, quantized_gemm);
  microsoft.add("DynamicQuantizeMatMul", 1,
                [](Node& n) { return real_product(n, quantize_by_range(n.input(0)), 2, 3, 4); });
  microsoft.add("MatMulIntegerToFloat", 1, [](Node& n) {
    const Value& a = n.input(0);
    return real_product(n, {a, n.input(2), n.optional_input(4).value_or(a.like(0))}, 3, 5, 6);
  });
}

}  // namespace onnx2expr::importer

#include "importer/ops/quantized.h"

#include "importer/ops/sliding_window.h"

namespace onnx2expr::importer {
namespace {
/// The type in which a sum of so many products of bytes is exact. Float is much the faster.
DType accumulator(std::int64_t terms) {
  constexpr std::int64_t largest_product = std::int64_t{255} * 255;
  return terms <= (1 << 24) / largest_product ? DType::float32 : DType::float64;
}

Value centered(const Value& x, const std::optional<Value>& zero_point, std::int64_t axis,
               DType dtype) {
  if (!zero_point) return cast(x, dtype);
  return join(x, broadcast_to(per_axis(*zero_point, axis, x.rank()), x.shape()), dtype,
              std::minus());
}

}  // namespace
Value to_integers(const Value& steps, const Value& zero_point) {
  const DType dtype = zero_point.dtype();
  return join(exact(steps), zero_point, dtype, [&](const Scalar& a, const Scalar& zero) {
    // The clamp also catches the numbers that are too large for this way of rounding.
    constexpr double rounder = 0x1.8p52;
    return minimum(maximum(((a + rounder) - rounder) + zero, lowest(dtype)), highest(dtype));
  });
}

Quantized quantize_by_range(const Value& x) {
  const auto extreme = [&](Aggregator aggregator) {
    return reshape(reduce(x, aggregator, axes_between(0, x.rank())), {});
  };
  // After a ReLU, the smallest cell need not be looked for.
  const Value low = x.builder().range_of(x).low >= 0 ? x.builder().scalar(0, x.dtype())
                                                     : minimum(extreme(Aggregator::min), x.like(0));
  const Value range = maximum(extreme(Aggregator::max), x.like(0)) - low;
  const Value scale = map(range, [](const Scalar& a) { return select(equal(a, 0), 1, a / 255); });
  const Value zero_point = to_integers((low * -1) / scale, x.builder().scalar(0, DType::uint8));
  return {to_integers(x / scale, zero_point), scale, zero_point};
}

Value per_axis(const Value& parameter, std::int64_t axis, std::int64_t rank) {
  if (parameter.size() == 1) return reshape(parameter, {});
  return parameter.rank() == 1 ? along(parameter, axis, rank) : parameter;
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

Value as_float(const Value& sums, const std::optional<Value>& bias) {
  return bias ? join(sums, *bias, DType::float32, std::plus()) : cast(sums, DType::float32);
}

Value rescaling(const Value& left, const Value& right, const Value& result) {
  return (cast(left, DType::float32) * right) / result;
}

Quantized Quantized::input(const Node& n, std::size_t first) {
  const Value& steps = n.input(first);
  return {steps, n.input(first + 1), n.optional_input(first + 2).value_or(steps.like(0))};
}

Value Quantized::real() const {
  return join(join(steps, zero_point, DType::float32, std::minus()), scale, scale.dtype(),
              std::multiplies());
}

Value matmul(const Quantized& a, const Quantized& b) {
  return as_float(integer_matmul(a.steps, a.zero_point, b.steps, b.zero_point)) *
         (a.scale * b.scale);
}

Value channels_first(const Node& n, const Value& x) {
  return n.flag("channels_last") ? move_axis(x, -1, 1) : x;
}
Value channels_back(const Node& n, const Value& y) {
  return n.flag("channels_last") ? move_axis(y, 1, -1) : y;
}

}  // namespace onnx2expr::importer

#include <cmath>

#include "importer/data/number_formats.h"
#include "importer/ops/choice.h"
#include "importer/ops/common.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

enum class ShiftDirection : std::uint8_t { left, right };

// The sign and the 53 bits that a double holds.
constexpr int run_time_bits = 54;

Value shift(Node& n) {
  const DType dtype = n.input(0).dtype();
  const bool left = choice<ShiftDirection>(n, "direction", Case::upper) == ShiftDirection::left;
  return join(n.input(0), n.input(1), dtype, [&](const Scalar& a, const Scalar& distance) {
    const Scalar factor = pow(2, call(Builtin::min, distance, 64));
    return left ? (a * factor) % std::ldexp(1, info(dtype).bits) : (a - (a % factor)) / factor;
  });
}

}  // namespace

/// Splits both operands into bits along a new last axis, combines those, and adds them up again.
Value bit_by_bit(const Value& x, const Value& y, Builtin combine) {
  const DType dtype = x.dtype();
  const int width = x.is_constant() && y.is_constant() ? info(dtype).bits
                                                       : std::min(info(dtype).bits, run_time_bits);
  std::vector<double> places(static_cast<std::size_t>(width));
  for (int i = 0; i < width; ++i) places[i] = std::ldexp(1, i);
  const auto bits_of = [&](const Value& operand) {
    return join(
        unsqueeze(operand, {-1}), x.builder().vector(places, DType::float64), DType::int64,
        [](const Scalar& a, const Scalar& place) { return floor_mod(a, place * 2) >= place; });
  };
  const Value left = bits_of(x);
  const Value bits = join(left, bits_of(y), DType::int64,
                          [&](const Scalar& a, const Scalar& b) { return call(combine, a, b); });
  if (info(dtype).kind == Kind::signed_integer) places.back() *= -1;
  const Value parts =
      join(bits, x.builder().vector(places, DType::float64), DType::int64, std::multiplies());
  return map(squeeze(reduce(parts, Aggregator::sum, {-1}), {-1}), dtype, std::identity());
}

void add_bitwise(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  for (const auto& [name, builtin] : bitwise_operators) {
    ops.cellwise(name, 18,
                 [builtin](Node& n) { return bit_by_bit(n.input(0), n.input(1), builtin); });
  }
  ops.cellwise("BitwiseNot", 18, [](Node& n) {
    const Value& x = n.input(0);
    return map(x, [&](const Scalar& a) { return wrap_around(-a - 1, x.dtype()); });
  });
  ops.cellwise("BitShift", 11, shift);
}

}  // namespace onnx2expr::importer

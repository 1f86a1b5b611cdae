#include "importer/data/number_formats.h"

#include <cmath>

namespace onnx2expr::importer {

Scalar round_to_format(const Scalar& a, const FloatFormat& format) {
  constexpr int double_mantissa_bits = 52;
  const int dropped_bits = double_mantissa_bits - format.mantissa_bits;
  // Veltkamp's splitting. The product is exact, so a fused multiply-add would change nothing.
  const Scalar spread = (a * std::ldexp(1, dropped_bits)) + a;
  const Scalar normal = spread - (spread - a);
  // Subnormal numbers are evenly spaced, and so are the doubles around this one.
  const double anchor = std::ldexp(1.5, format.min_exponent + dropped_bits);
  const Scalar subnormal = (a + anchor) - anchor;
  return select(fabs(a) < std::ldexp(1, format.min_exponent), subnormal,
                select(fabs(a) > 2 * format.max, a, normal));
}

Scalar overflow_to_infinity(const Scalar& a, const FloatFormat& format) {
  return select(fabs(a) > format.max, a * infinity, a);
}

Scalar wrap_around(const Scalar& a, DType dtype) {
  const double period = std::ldexp(1, info(dtype).bits);
  // Adding 2^64 would lose the low bits of every double. Folding wraps by itself.
  if (dtype == DType::int64) return a;
  if (dtype == DType::uint64) return select(a < 0, a + period, a);
  return (((a % period) + (period - lowest(dtype))) % period) + lowest(dtype);
}

}  // namespace onnx2expr::importer

#include "importer/builder/words.h"

#include <cmath>
#include "importer/builder/builder.h"

namespace onnx2expr::importer {
namespace {

constexpr double half_word = 0x1p16;
constexpr double word = 0x1p32;

/// With its sign, if the type has one.
Value upper_half(const Words& x, DType dtype) {
  return cast(dtype == DType::int64 ? cast(x.high, DType::int32) : x.high, DType::int64);
}

}  // namespace

Words Words::of(const Value& x) {
  const auto low = [](const Scalar& a) { return floor_mod(a, word); };
  const auto high = [&](const Scalar& a) { return low((a - low(a)) / word); };
  return {map(x, DType::uint32, high), map(x, DType::uint32, low)};
}

Value Words::value(DType dtype) const {
  return join(upper_half(*this, dtype), low, dtype,
              [](const Scalar& a, const Scalar& b) { return (a * word) + b; });
}

Words operator+(const Words& x, const Words& y) {
  const Value carry = join(x.low, y.low, DType::uint32,
                           [](const Scalar& a, const Scalar& b) { return (a + b) >= word; });
  return {(x.high + y.high) + carry, x.low + y.low};
}

Words operator-(const Words& x, const Words& y) {
  return {(x.high - y.high) - join(x.low, y.low, DType::uint32, std::less()), x.low - y.low};
}

Words operator*(const Words& x, const Words& y) {
  const Value carry = join(x.low, y.low, DType::uint32, [](const Scalar& a, const Scalar& b) {
    const Scalar upper = a * floor(b / half_word);
    return floor((upper + floor((a * (b % half_word)) / half_word)) / half_word);
  });
  return {(carry + (x.high * y.low)) + (x.low * y.high), x.low * y.low};
}

Words absolute(const Words& x) {
  const Words opposite = Words{x.low.like(0), x.low.like(0)} - x;
  const Value is_negative = compare(Builtin::greater_equal, x.high, word / 2);
  return {where(is_negative, opposite.high, x.high), where(is_negative, opposite.low, x.low)};
}

Words shifted_right(const Words& x, int distance) {
  if (distance >= 32) return shifted_right({x.high * 0, x.high}, distance - 32);
  const double unit = std::ldexp(1, distance);
  const Value low = join(x.high, x.low, DType::uint32, [&](const Scalar& a, const Scalar& b) {
    return ((a % unit) * (word / unit)) + floor(b / unit);
  });
  return {x.high / unit, low};
}

Value remainder(const Words& x, const Value& divisor, bool truncated) {
  const DType dtype = divisor.dtype();
  const Value size = map(divisor, Builtin::fabs);
  const auto reduced = [&](const Value& y) { return join(y, size, DType::int64, floor_mod); };
  const int room = 51 - std::ilogb(std::max(divisor.builder().range_of(divisor).magnitude(), 1.0));
  const Value high = upper_half(x, dtype);
  Value rest = high;
  for (int bits = 32; bits > 0; bits -= room)
    rest = reduced(rest) * std::ldexp(1, std::min(bits, room));
  rest = reduced(rest + x.low);
  const Value is_negative = compare(Builtin::less, truncated ? high : divisor, 0);
  const Value shift = join(is_negative, size, DType::int64, std::multiplies());
  return join(rest, shift, dtype,
              [](const Scalar& a, const Scalar& b) { return select(a > 0, a - b, a); });
}

}  // namespace onnx2expr::importer

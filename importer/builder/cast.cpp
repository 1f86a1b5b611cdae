#include "importer/builder/builder.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "expr/base/error.h"
#include "importer/builder/numerals.h"
#include "importer/data/number_formats.h"

namespace onnx2expr::importer {
namespace {

/// Changes the type of a value that the new type holds, but for rounding to float.
Value retype(const Value& x, DType to) {
  if (cell_type(x.dtype()) == cell_type(to) && !x.is_constant()) return x.with_dtype(to);
  const DType carrier =
      cell_type(to) == expr::CellType::float32 && is_float(to) ? DType::float32 : to;
  const Value result = map(x, carrier, [](const Scalar& a) { return a; });
  return result.with_dtype(to);
}

bool holds_all(DType to, DType from) {
  const FloatFormat& format = info(to).format;
  if (!is_float(to)) return lowest(to) <= lowest(from) && highest(from) <= highest(to);
  if (to == DType::float8e8m0) return false;
  if (!is_float(from)) return highest(from) < std::ldexp(1, format.mantissa_bits + 1);
  const FloatFormat& source = info(from).format;
  return format.has_infinity && info(to).bits > 8 && source.mantissa_bits <= format.mantissa_bits &&
         source.max <= format.max &&
         source.min_exponent - source.mantissa_bits >= format.min_exponent - format.mantissa_bits;
}

Value to_integer(const Value& x, DType to) {
  if (!is_float(x.dtype())) {
    if (!holds_all(to, x.dtype()))
      return map(x, to, [&](const Scalar& a) { return wrap_around(a, to); });
    return x.builder().bounded(retype(x, to), {lowest(x.dtype()), highest(x.dtype())});
  }
  // ONNX leaves a float that is out of range undefined, but its own cases wrap the smallest types.
  if (info(to).bits < 8) return to_integer(map(exact(x), DType::int64, truncate), to);
  // No digit is lost on the way, so it counts as an integer that doubles hold.
  return x.builder().bounded(map(exact(x), to, truncate), {-largest_exact, largest_exact});
}

Scalar limit_range(const Scalar& a, DType to, const CastRules& rules) {
  const FloatFormat& format = info(to).format;
  const Scalar clamped = minimum(maximum(a, -format.max), format.max);
  if (to == DType::float4e2m1) return select(is_nan(a), 0, clamped);
  if (info(to).bits == 8 && rules.saturate) {
    const bool is_fnuz = to == DType::float8e4m3fnuz || to == DType::float8e5m2fnuz;
    if (!is_fnuz || rules.saturate_infinity_in_fnuz) return clamped;
    return select(fabs(a) > std::numeric_limits<double>::max(), not_a_number, clamped);
  }
  if (format.has_infinity) return overflow_to_infinity(a, format);
  return select(fabs(a) > format.max, not_a_number, a);
}

Value to_power_of_two(const Value& x, const CastRules& rules) {
  constexpr double smallest = 0x1p-127;
  constexpr double largest = 0x1p127;
  const Value size = map(x, DType::float64, [&](const Scalar& a) {
    return minimum(maximum(fabs(a), smallest / 4), largest * 4);
  });
  const Value near =
      map(size, [](const Scalar& a) { return pow(2, floor((log(a) / std::numbers::ln2) + 0.5)); });
  const Value rounded = join(size, near, DType::float64, [&](const Scalar& a, const Scalar& power) {
    const Scalar below = select(power > a, power / 2, power);
    if (rules.rounding == CastRules::Rounding::down) return below;
    if (rules.rounding == CastRules::Rounding::up) return select(power < a, power * 2, power);
    return select(a >= below * 1.5, below * 2, below);
  });
  return map(rounded, DType::float32, [&](const Scalar& a) {
    if (rules.saturate) return minimum(maximum(a, smallest), largest);
    return select(a < smallest || a > largest, not_a_number, a);
  });
}

Value to_float(const Value& x, DType to, const CastRules& rules) {
  if (holds_all(to, x.dtype()) || to == DType::float64) {
    // Widening shows digits that would otherwise be harmless, but only a step function can tell.
    return retype(x, to);
  }
  if (to == DType::float32)
    return x.dtype() == DType::float64 ? exact(retype(x, to)) : retype(x, to);
  if (to == DType::float8e8m0) return to_power_of_two(exact(x), rules).with_dtype(to);
  const DType wide =
      cell_type(x.dtype()) == expr::CellType::float64 ? DType::float64 : DType::float32;
  const Value nearest =
      map(exact(x), wide, [&](const Scalar& a) { return round_to_format(a, info(to).format); });
  return map(nearest, DType::float32, [&](const Scalar& a) { return limit_range(a, to, rules); })
      .with_dtype(to);
}

}  // namespace

Value cast(const Value& x, DType to, const CastRules& rules) {
  if (x.dtype() == to) return x;
  if (to == DType::string && is_integer(x.dtype())) return as_numerals(x);
  if (has_numerals(x) && is_integer(to)) return cast(number_of_numerals(x), to);
  if (x.dtype() == DType::string || to == DType::string || info(to).kind == Kind::complex) {
    throw unsupported("cannot cast {} to {}: ranking expressions hold only real numbers",
                      to_string(x.dtype()), to_string(to));
  }
  if (to == DType::boolean) {
    return map(exact(x), to, [](const Scalar& a) { return not_equal(a, 0); });
  }
  return is_float(to) ? to_float(x, to, rules) : to_integer(x, to);
}

}  // namespace onnx2expr::importer

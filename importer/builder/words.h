#pragma once

#include "importer/builder/builder.h"

namespace onnx2expr::importer {

/// A 64-bit integer as two halves of type uint32. They stay exact and wrap around as in ONNX, where
/// one double would lose the low digits that a hash depends on.
struct Words {
  static Words of(const Value& x);

  /// The nearest double, as an int64 or a uint64.
  Value value(DType dtype) const;

  Value high;
  Value low;
};

/// All digits of a 64-bit integer, of which a tensor has only the first 53.
struct WideInteger {
  Words words;

  /// Whether it passes 2^63 as a matter of course, as a hash does.
  bool wraps = false;
};

Words operator+(const Words& x, const Words& y);
Words operator-(const Words& x, const Words& y);
Words operator*(const Words& x, const Words& y);
Words absolute(const Words& x);
/// Zeros come in from the left.
Words shifted_right(const Words& x, int distance);

/// Divisors up to here leave room in a double for the steps of a long division.
constexpr double largest_divisor = 0x1p48;

/// Of the divisor's type. It has the divisor's sign, or if `truncated` the dividend's.
Value remainder(const Words& x, const Value& divisor, bool truncated);

}  // namespace onnx2expr::importer

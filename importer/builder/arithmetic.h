#pragma once

#include "importer/builder/cellwise.h"

/// ONNX's arithmetic on values. The result has the type of the left operand. Integers of up to 32
/// bits wrap around, and integer division truncates.
namespace onnx2expr::importer {

Value operator+(const Value& x, const Value& y);
Value operator-(const Value& x, const Value& y);
Value operator*(const Value& x, const Value& y);
Value operator/(const Value& x, const Value& y);
inline Value operator+(const Value& x, double y) { return x + x.like(y); }
inline Value operator-(const Value& x, double y) { return x - x.like(y); }
inline Value operator*(const Value& x, double y) { return x * x.like(y); }
inline Value operator/(const Value& x, double y) { return x / x.like(y); }

/// Brings an integer result that may have overflowed back into its type.
Value wrapped(const Value& x);

Value square(const Value& x);
Value reciprocal(const Value& x);
Value maximum(const Value& x, const Value& y);
Value minimum(const Value& x, const Value& y);
Value clamp(const Value& x, double low, double high);

/// A comparison such as Builtin::less, giving bool.
Value compare(Builtin comparison, const Value& x, const Value& y);
Value compare(Builtin comparison, const Value& x, double y);

/// A true select: the cell that is not chosen has no effect, even if it is infinite or NaN.
Value where(const Value& condition, const Value& x, const Value& y);

/// `x` or `y`, which have one shape, by a scalar. Vespa computes only the one that is chosen.
Value branch(const Value& condition, const Value& x, const Value& y);

/// Combines the values from the left, or as a balanced tree if a chain would be deep.
Value combine_all(std::span<const Value> values, Value (*combine)(const Value&, const Value&));

}  // namespace onnx2expr::importer

#pragma once

#include <functional>
#include <span>

#include "importer/builder/value.h"

/// Everything that an operator's formula is written in. Each section has a source file of its own.
namespace onnx2expr::importer {

// Operations on each cell, with numpy's broadcasting. They fold when every operand is constant.

using UnaryFormula = std::function<Scalar(const Scalar&)>;
using BinaryFormula = std::function<Scalar(const Scalar&, const Scalar&)>;

/// The formula computes in double, and its result must be a value of `dtype` but for rounding.
Value map(const Value& x, DType dtype, const UnaryFormula& formula);
Value join(const Value& x, const Value& y, DType dtype, const BinaryFormula& formula);

inline Value map(const Value& x, const UnaryFormula& formula) { return map(x, x.dtype(), formula); }
Value map(const Value& x, Builtin builtin);

/// Marks a value whose last bit matters, because a step function is about to read it.
Value exact(const Value& x);

/// Notes that Vespa holds `x` with more digits than its type has; see expr::settle_rounding().
Value loosely_rounded(const Value& x);

/// Strings as their hashes, which is how they can be compared. Other values stay as they are.
Value hashed(const Value& x);

// ONNX's arithmetic on values. The result has the type of the left operand. Integers of up to 32
// bits wrap around, and integer division truncates.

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

// Conversions between element types.

struct CastRules {
  enum class Rounding : std::uint8_t { up, down, nearest };

  /// Whether a float8 takes its largest value in place of infinity or NaN when it overflows.
  bool saturate = true;
  /// Whether the float8 types with no infinity and no negative zero saturate an infinity too.
  bool saturate_infinity_in_fnuz = true;
  /// How float8e8m0, which holds only powers of two, rounds.
  Rounding rounding = Rounding::up;
};

/// ONNX's Cast. Throws Error for complex numbers, and for strings other than numerals.
Value cast(const Value& x, DType to, const CastRules& rules = {});

// Operations that only rearrange cells. They emit nothing until a later operation needs the value.
// Axes may be negative, and each function throws Error where its arguments do not fit.

Value transpose(const Value& x, const Axes& permutation);
/// Moves one axis, and keeps the order of the others.
Value move_axis(const Value& x, std::int64_t from, std::int64_t to);
Value reshape(const Value& x, const Shape& shape);
Value flatten(const Value& x);
/// As a matrix, whose rows are the axes before `axis`.
Value to_matrix(const Value& x, std::int64_t axis);
/// Replaces one axis by several.
Value split_axis(const Value& x, std::int64_t axis, const Shape& sizes);
Value squeeze(const Value& x, const Axes& axes);
Value unsqueeze(const Value& x, const Axes& axes);
/// Adds leading axes of size 1.
Value with_rank(const Value& x, std::int64_t rank);
/// A vector, or a scalar, laid along `axis` of a tensor of that rank.
Value along(const Value& x, std::int64_t axis, std::int64_t rank);
Value broadcast_to(const Value& x, const Shape& shape);

Value slice(const Value& x, std::int64_t axis, std::int64_t start, std::int64_t count,
            std::int64_t step = 1);
/// Consecutive slices of the given sizes.
Values split(const Value& x, std::int64_t axis, const Ints& sizes);
/// One position of an axis, without that axis.
Value row(const Value& x, std::int64_t axis, std::int64_t position);
Value select_positions(const Value& x, std::int64_t axis, const Ints& positions);
Value flip(const Value& x, std::int64_t axis);
/// Each cell `count` times in a row along the axis.
Value repeat_each(const Value& x, std::int64_t axis, std::int64_t count);
/// The cells where two axes have the same index. They keep the place of the first axis.
Value diagonal(const Value& x, std::int64_t first, std::int64_t second);

/// Replaces an axis by two: `count` windows that are `step` apart, of `size` cells that are
/// `dilation` apart.
Value windows(const Value& x, std::int64_t axis, std::int64_t count, std::int64_t step,
              std::int64_t size, std::int64_t dilation);

// Operations that assemble a value from parts of others.

Value concat(const Values& pieces, std::int64_t axis);
/// Concatenates along a new axis.
Value stack(const Values& pieces, std::int64_t axis);
/// Adds cells of one value at both ends of an axis. A negative amount cuts cells off.
Value pad(const Value& x, std::int64_t axis, std::int64_t before, std::int64_t after,
          const Value& fill);

/// Indices with the negative ones counted from the end of an axis of that size. A constant index
/// that is out of range throws Error.
Value from_end(const Value& indices, std::int64_t size);

/// Replaces `axis` of `data` by the axes of `indices`, which are not negative. At run time, an
/// index that is too large reads zeros.
Value take(const Value& data, std::int64_t axis, const Value& indices);

/// For each cell of `indices`, its row-major offset in a tensor of `shape` after its position along
/// `axis` is replaced by its value.
Value element_offsets(const Shape& shape, std::int64_t axis, const Value& indices);

/// numpy's take_along_axis, for indices that are not negative.
Value take_elements(const Value& data, std::int64_t axis, const Value& indices);

/// The positions 0, 1, ... along an axis of `x`, in a value of the same rank. Along a long axis
/// they are generated in Vespa, so that no square table made from them is written out.
Value positions_along(const Value& x, std::int64_t axis, DType dtype = DType::int64);

// Operations across the cells of an axis. Reduced axes stay, with size 1.

using expr::Aggregator;

/// Sum, prod, max, min, or for floats avg. Over no cells it gives the aggregator's identity.
Value reduce(const Value& x, Aggregator aggregator, const Axes& axes);

/// The number that leaves a sum, a product, a maximum or a minimum unchanged.
Scalar identity(Aggregator aggregator, DType dtype);

/// The index of the largest or smallest cell. A tie goes to the first, or to the last.
Value arg_extreme(const Value& x, Aggregator aggregator, std::int64_t axis, bool last = false);

/// Subtracts the maximum first, so that large cells do not overflow.
Value softmax(const Value& x, const Axes& axes);
Value log_softmax(const Value& x, const Axes& axes);

/// The running sum or product, in log2(n) steps. Each cell includes itself.
Value scan(const Value& x, Aggregator aggregator, std::int64_t axis);

// Products of tensors.

/// The sum over `axes` of `x * y`, which have one rank and broadcast. The axes stay, with size 1.
///
/// It is emitted as a plain matrix product over one dimension, with any batch dimensions in front,
/// since only that reaches the backend's BLAS kernels.
Value contract(const Value& x, const Value& y, const Axes& axes);

/// numpy's matmul.
Value matmul(const Value& x, const Value& y);

}  // namespace onnx2expr::importer

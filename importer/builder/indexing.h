#pragma once

#include "importer/builder/value.h"

/// Operations that assemble a value from parts of others.
namespace onnx2expr::importer {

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

}  // namespace onnx2expr::importer

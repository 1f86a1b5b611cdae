#pragma once

#include "importer/builder/value.h"

/// Operations that only rearrange cells. They emit nothing until a later operation needs the value.
/// Axes may be negative, and each function throws Error where its arguments do not fit.
namespace onnx2expr::importer {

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

}  // namespace onnx2expr::importer

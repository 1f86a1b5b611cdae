#pragma once

#include <span>

#include "expr/base/error.h"
#include "importer/builder/builder.h"
#include "importer/graph/operator.h"

/// Tensors whose size depends on the data, held in tensors of a fixed size.
namespace onnx2expr::importer {

/// A tensor of which the first `count` cells along `axis` are real. `count` may exceed that axis,
/// or be NaN, and then every output that depends on the tensor becomes NaN.
Item padded(const Value& tensor, std::int64_t axis, const Value& count);

/// The overflow of a count that is too large, or NaN.
Value exceeds(const Value& count, std::int64_t room);

/// The most that a count can be, if that is little enough to pad to without being asked.
std::optional<std::int64_t> modest_bound(const Value& count);

/// The size of an axis, as a scalar. Throws Error if another axis is padded.
Value true_size(const Item& item, std::int64_t axis);

/// `x` with `fill` in its padding.
Value fill_padding(const Value& x, const std::optional<Length>& length, const Scalar& fill);

/// The length of a cellwise result of these inputs. Throws Error if they do not line up.
std::optional<Length> common_length(std::span<const Item* const> inputs, std::int64_t result_rank);

/// The tensor of an item that has no padding. Throws Error for any other.
const Value& unpadded(const Item& item);

/// One of two tensors by a run-time condition. Where they differ in size along one axis, the result
/// is padded to the larger. Throws Error if they differ more.
Item choose(const Value& condition, const Item& if_true, const Item& if_false);

/// The real cells of `first`, and then those of `second`.
Item append(const Item& first, const Item& second, std::int64_t axis);

/// A scalar that is positive if any of the flags is set.
Value any_of(const Value& flags);

/// Whether either overflowed.
std::optional<Value> either_overflow(const std::optional<Value>& a, const std::optional<Value>& b);

/// `x`, or NaN in every cell after an overflow.
Value show_overflow(const Value& x, const std::optional<Value>& overflow);

Error cannot_take_padding();

}  // namespace onnx2expr::importer

#pragma once

#include "importer/builder/value.h"

/// Operations across the cells of an axis. Reduced axes stay, with size 1.
namespace onnx2expr::importer {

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

}  // namespace onnx2expr::importer

#pragma once

#include <cstdint>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// The values that are best stored, of those under `roots` that follow from fed fields alone, if a
/// byte has that price in nanoseconds. None takes more than `max_bytes`. They are in rising order.
Ids values_to_store(const Graph& graph, const Ids& roots, double price_of_byte,
                    std::int64_t max_bytes);

}  // namespace onnx2expr::expr

#pragma once

#include <span>

#include "importer/graph/operator.h"

/// Vespa holds a 64-bit integer in a double, which rounds it beyond 2^53. These functions bound
/// that error at run time, so that a hit is invalid only if the model needs the digits that are
/// lost.
namespace onnx2expr::importer {

bool is_wide(const Value& x);
bool may_pass_doubles(const Value& x);
/// The largest cell, as a scalar.
Value largest_of(const Value& x);

/// An item that has its words is exact in those, but not in its tensor.
enum class Read : std::uint8_t { tensor, words };

/// How far the integers that a node reads may be from the true ones; nothing if they are exact.
std::optional<Value> drift_of(const Item& item, Read read = Read::tensor);

/// The drifts that some items have from earlier arithmetic, together.
std::optional<Drift> common_drift(std::span<const Item* const> items);

/// An overflow for computed integers that are too far off even to go on as floats.
std::optional<Value> lacks_leading_digits(const Item& item);

}  // namespace onnx2expr::importer

#pragma once

#include <span>

#include "importer/graph/operator.h"

/// How the symbols of open sizes pass through a node; see importer/builder/open_sizes.h.
namespace onnx2expr::importer {

/// A constant of sizes, some of which may be symbols. Its tensor then has their counts.
Item sizes_item(const Value& sizes);

/// Whether the node makes sizes of sizes in a way that holds for every number of rows, as when an
/// exporter assembles a shape. It is then lowered over the symbols, and otherwise over the counts.
bool keeps_symbols(const std::string& op, std::span<const Item* const> inputs);

/// `result` with a cell of its own for each row, so that nothing is folded over the rows. Its other
/// sizes are recorded as fixed. Throws Error.
Item with_open_axes(Item result, std::span<const Item* const> inputs);

}  // namespace onnx2expr::importer

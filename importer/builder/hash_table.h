#pragma once

#include <map>

#include "importer/builder/value.h"

namespace onnx2expr::importer {

/// For each cell of `x`, the cell of the vector `values` at the position that `positions` gives it,
/// or else the last. It takes the same time for any number of keys, which may be any finite
/// doubles, such as hashes of texts. Nothing in the rare case that no table can be made for them.
std::optional<Value> look_up_by_hash(const Value& x,
                                     const std::map<double, std::int64_t>& positions,
                                     const Value& values);

}  // namespace onnx2expr::importer

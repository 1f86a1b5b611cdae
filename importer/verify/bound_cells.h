#pragma once

#include "expr/ir/type.h"
#include "importer/data/shape.h"
#include "importer/interface/binding_syntax.h"

namespace onnx2expr::importer {

/// Where a cell of an input is among the features of its binding.
struct BoundCell {
  std::size_t feature = 0;
  std::int64_t row = 0;  ///< Its label, in a tensor with a mapped dimension.
  std::int64_t offset = 0;
  int bit = 0;
};

/// For each cell of an input. `type` is that of the binding's first feature.
std::vector<BoundCell> bound_cells(const Binding& binding, const expr::Type& type,
                                   const Shape& shape);

/// For each cell in the order of the axes, where Vespa stores it.
Ints storage_offsets(const expr::Type& type, const Shape& shape);

}  // namespace onnx2expr::importer

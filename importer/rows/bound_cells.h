#pragma once

#include "expr/syntax/program.h"
#include "expr/values/type.h"
#include "importer/data/shape.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {

/// Where a cell of an input is among the features of its binding.
struct BoundCell {
  std::size_t feature = 0;
  std::int64_t row = 0;  ///< Its place among the labels, in a tensor with a mapped dimension.
  std::int64_t offset = 0;
  int bit = 0;
};

/// For each cell of an input.
std::vector<BoundCell> bound_cells(const expr::Wiring& wiring, const Shape& shape);

/// For each cell in the order of the axes, where Vespa stores it.
Ints storage_offsets(const expr::Type& type, const Shape& shape);

}  // namespace onnx2expr::importer

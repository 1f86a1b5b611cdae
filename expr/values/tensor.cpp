#include "expr/values/tensor.h"

namespace onnx2expr::expr {

Tensor Tensor::of(const Type& type, const Cells& cells, const Names& keys) {
  Tensor tensor{type, std::vector<double>(cells.size())};
  for (const std::string& key : keys) tensor.labels.push_back({key});
  for (std::size_t i = 0; i < cells.size(); ++i) tensor.cells[i] = cells[i];
  return std::move(tensor).stored();
}

Tensor&& Tensor::stored() && {
  if (type.cell() != CellType::float64) {
    for (double& cell : cells) cell = store_in(type.cell(), cell);
  }
  return std::move(*this);
}

}  // namespace onnx2expr::expr

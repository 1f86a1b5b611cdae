#include "expr/eval/tensor.h"

#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "expr/syntax/cell_text.h"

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

std::string Tensor::to_string() const {
  std::ostringstream out;
  const auto write_block = [&](std::size_t block) {
    const auto begin = cells.begin() + (static_cast<std::int64_t>(block) * type.size());
    const auto end = begin + type.size();
    write_cells(out,
                type.cell() == CellType::float64 ? Cells(std::vector<double>(begin, end))
                                                 : Cells(std::vector<float>(begin, end)),
                type.sizes(), NumberSyntax::json, " ");
  };
  if (!type.is_scalar()) out << type.to_string() << ':';
  if (type.is_dense()) {
    write_block(0);
  } else {
    out << '{';
    for (std::size_t block = 0; block < labels.size(); ++block) {
      out << fmt::format("{}{}:", block == 0 ? "" : ", ", fmt::join(labels[block], ","));
      write_block(block);
    }
    out << '}';
  }
  std::string text = std::move(out).str();
  std::erase(text, '"');
  return text;
}

}  // namespace onnx2expr::expr

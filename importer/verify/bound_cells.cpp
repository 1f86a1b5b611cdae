#include "importer/verify/bound_cells.h"

#include "importer/builder/placement.h"

namespace onnx2expr::importer {

std::vector<BoundCell> bound_cells(const Binding& binding, const expr::Type& type,
                                   const Shape& shape) {
  constexpr int bits_per_byte = 8;
  const Ints offsets = storage_offsets(type, shape);
  const auto stored_at = [&](std::int64_t offset, int bit) {
    return BoundCell{0, offset / type.size(), offset % type.size(), bit};
  };
  std::vector<BoundCell> cells;
  for (std::int64_t i = 0; i < cell_count(shape); ++i) {
    switch (binding.form) {
      case Binding::Form::row: cells.push_back({static_cast<std::size_t>(i)}); break;
      case Binding::Form::present: cells.push_back({0, i}); break;
      case Binding::Form::feature: cells.push_back(stored_at(offsets[i], 0)); break;
      case Binding::Form::unpacked:
        cells.push_back(
            stored_at(i / bits_per_byte, bits_per_byte - 1 - static_cast<int>(i % bits_per_byte)));
    }
  }
  return cells;
}

Ints storage_offsets(const expr::Type& type, const Shape& shape) {
  const std::int64_t count = cell_count(shape);
  if (type.dimensions() != interface_type(DType::float32, shape).dimensions())
    return axes_between(0, count);
  Layout layout;
  for (const std::string& name : interface_names(std::ssize(shape))) {
    layout.axes.push_back({type.find(name)->size, type.stride(name)});
  }
  Ints offsets;
  for_each_cell<1>({&layout}, [&](const auto& at) { offsets.push_back(at[0]); });
  return offsets;
}

}  // namespace onnx2expr::importer

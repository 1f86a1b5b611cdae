#include "importer/rows/bound_cells.h"

#include "importer/builder/placement.h"

namespace onnx2expr::importer {

std::vector<BoundCell> bound_cells(const expr::Wiring& wiring, const Shape& shape) {
  using Form = expr::Wiring::Form;
  constexpr int bits_per_byte = 8;
  const std::int64_t count = cell_count(shape);
  if (count == 0) return {};
  Ints offsets = storage_offsets(wiring.type, shape);
  if (wiring.open_axis) {
    const std::int64_t rows = shape[*wiring.open_axis];
    const std::int64_t inner = Layout::row_major(shape).axes[*wiring.open_axis].stride;
    for (std::int64_t i = 0; i < count; ++i)
      offsets[i] = (i / inner % rows * (count / rows)) + (i / inner / rows * inner) + (i % inner);
  }
  const auto stored_at = [&](std::int64_t offset, int bit) {
    return BoundCell{0, offset / wiring.type.size(), offset % wiring.type.size(), bit};
  };
  std::vector<BoundCell> cells;
  for (std::int64_t i = 0; i < count; ++i) {
    if (wiring.form == Form::present || wiring.form == Form::labels)
      cells.push_back({0, i});
    else if (wiring.form == Form::unpacked)
      cells.push_back(stored_at(offsets[i] / bits_per_byte,
                                bits_per_byte - 1 - static_cast<int>(offsets[i] % bits_per_byte)));
    else if (wiring.type.is_scalar())
      cells.push_back({static_cast<std::size_t>(i)});
    else
      cells.push_back(stored_at(offsets[i], 0));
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

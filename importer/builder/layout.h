#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "expr/base/positions.h"
#include "importer/data/budget.h"
#include "importer/data/shape.h"

namespace onnx2expr::importer {

/// Where the cells along one axis lie, relative to the first.
struct Axis {
  std::int64_t size = 1;
  std::int64_t stride = 0;
  /// The offset of each cell, when they are not evenly spaced.
  std::shared_ptr<const Ints> table = nullptr;

  /// `offsets[0]` must be 0.
  static Axis at_offsets(Ints offsets);

  std::int64_t offset(std::int64_t index) const { return table ? (*table)[index] : index * stride; }
  Ints offsets() const;
  /// False for an axis of size 1, and for one that is broadcast.
  bool varies() const { return size > 1 && (table || stride != 0); }
};

/// How a tensor's cells lie in some storage: at `base` plus one offset for each axis.
///
/// Slicing, transposing, broadcasting, tiling, constant gathers, sliding windows and nearly all
/// reshapes only change a layout, so any number of them compose into one copy, or into none.
struct Layout {
  std::int64_t base = 0;
  std::vector<Axis> axes = {};

  static Layout row_major(const Shape& shape);

  Shape shape() const;
  /// Keeps the given positions of one axis, in that order.
  Layout selected(std::int64_t axis, const Ints& positions) const;
  /// Nothing if the same cells cannot be described in that shape. Merging axes may spell out the
  /// offset of every cell, which `budget` pays for.
  std::optional<Layout> reshaped(const Shape& shape, Budget& budget) const;
  /// With each axis that does not vary cut down to size 1.
  Layout without_repeats() const;
};

using expr::factor;

/// Calls `visit` for each cell in row-major order, with its offset in each layout. The layouts
/// have one shape.
template <std::size_t N, typename Visit>
void for_each_cell(const std::array<const Layout*, N>& layouts, Visit visit) {
  using Offsets = std::array<std::int64_t, N>;
  const std::size_t rank = layouts[0]->axes.size();
  const auto descend = [&](const auto& self, std::size_t axis, const Offsets& start) -> void {
    for (std::int64_t i = 0; i < layouts[0]->axes[axis].size; ++i) {
      Offsets at = start;
      for (std::size_t k = 0; k < N; ++k) at[k] += layouts[k]->axes[axis].offset(i);
      if (axis + 1 == rank) {
        visit(at);
      } else {
        self(self, axis + 1, at);
      }
    }
  };
  Offsets bases{};
  for (std::size_t k = 0; k < N; ++k) bases[k] = layouts[k]->base;
  if (rank == 0) {
    visit(bases);
  } else if (cell_count(layouts[0]->shape()) > 0) {
    descend(descend, 0, bases);
  }
}

}  // namespace onnx2expr::importer

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace onnx2expr::expr {

/// Along a dimension, or in storage.
using Positions = std::vector<std::int64_t>;

inline Positions evenly_spaced(std::int64_t count, std::int64_t first = 0, std::int64_t step = 1) {
  Positions positions(static_cast<std::size_t>(count));
  for (std::int64_t i = 0; i < count; ++i) positions[i] = first + (i * step);
  return positions;
}

/// The positions that `table` is the sums of, if it is `outer[i / inner_size] + inner[i %
/// inner_size]`. The inner ones start at 0.
inline std::optional<std::pair<Positions, Positions>> factor(std::span<const std::int64_t> table,
                                                             std::int64_t inner_size) {
  Positions outer;
  for (std::int64_t start = 0; start < std::ssize(table); start += inner_size) {
    outer.push_back(table[start]);
    for (std::int64_t i = 1; i < inner_size; ++i) {
      if (table[start + i] - table[start] != table[i] - table[0]) return std::nullopt;
    }
  }
  Positions inner;
  for (std::int64_t i = 0; i < inner_size; ++i) inner.push_back(table[i] - table[0]);
  return std::pair(std::move(outer), std::move(inner));
}

}  // namespace onnx2expr::expr

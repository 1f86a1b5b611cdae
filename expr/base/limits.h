#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace onnx2expr {

/// Bounds on what a model may ask of the converter. Each is well above what real models need.
struct Limits {
  /// Bytes of the model's file and its external data.
  std::int64_t file_size = std::int64_t{4} << 30;
  /// Cells of one tensor, whether it is stored, folded or computed at run time.
  std::int64_t tensor_cells = std::int64_t{1} << 28;
  /// Cells that are computed at conversion, on top of eight for each number in the file.
  std::int64_t folded_cells = std::int64_t{1} << 23;
  /// Nodes that loops, functions and operators unroll to, on top of eight for each in the file.
  std::int64_t nodes = 200'000;
  /// Subgraphs and functions inside each other. It may be raised to 256.
  std::int64_t nesting = 32;
  /// Characters of all expressions together.
  std::int64_t output_size = std::int64_t{1} << 29;
};

/// As `--limit` calls them.
inline constexpr auto named_limits =
    std::to_array<std::pair<std::string_view, std::int64_t Limits::*>>(
        {{"file-size", &Limits::file_size},
         {"tensor-cells", &Limits::tensor_cells},
         {"folded-cells", &Limits::folded_cells},
         {"nodes", &Limits::nodes},
         {"nesting", &Limits::nesting},
         {"output-size", &Limits::output_size}});

}  // namespace onnx2expr

#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <string_view>

#include "expr/syntax/program.h"
#include "expr/values/tensor.h"

namespace onnx2expr::expr {

enum class NumberSyntax : std::uint8_t {
  json,    ///< Exponents are allowed, and a cell that is not finite is a string.
  schema,  ///< No exponents.
};

/// Writes the cells as arrays nested to the given sizes, each with the fewest digits that read
/// back as the same cell. `line_break` follows a comma every hundred characters or so.
void write_cells(std::ostream& out, const Cells& cells, std::span<const std::int64_t> sizes,
                 NumberSyntax syntax, std::string_view line_break);

/// The same for a constant. With a mapped dimension it is `{"label": cells, ...}`.
void write_cells(std::ostream& out, const Constant& constant, NumberSyntax syntax,
                 std::string_view line_break);

}  // namespace onnx2expr::expr

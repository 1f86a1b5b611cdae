#include "expr/write/cell_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

namespace onnx2expr::expr {
namespace {

constexpr std::size_t characters_per_line = 90;

void append_cell(std::string& line, double value, bool is_float, NumberSyntax syntax) {
  if (!std::isfinite(value)) {
    line += std::isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
    return;
  }
  std::array<char, 400> digits;  // Enough for any double without an exponent.
  const auto print = [&](auto number) {
    return syntax == NumberSyntax::json
               ? std::to_chars(digits.begin(), digits.end(), number).ptr
               : std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr;
  };
  // Vespa reads a double and then narrows it. This is the one float whose shortest text does not
  // survive being rounded twice.
  const bool rounds_twice_safely = std::fabs(static_cast<float>(value)) != 7.038531e-26F;
  const std::string_view text(digits.data(), is_float && rounds_twice_safely
                                                 ? print(static_cast<float>(value))
                                                 : print(value));
  line += text;
  // Parsers read a number with no point as a 64-bit integer.
  if (text.size() > 15 && text.find_first_of(".e") == std::string_view::npos) line += ".0";
}

}  // namespace

void write_cells(std::ostream& out, const Cells& cells, std::span<const std::int64_t> sizes,
                 NumberSyntax syntax, std::string_view line_break) {
  std::string line(sizes.size(), '[');
  std::vector<std::int64_t> index(sizes.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    append_cell(line, cells[i], cells.holds_floats(), syntax);
    std::size_t closed = 0;
    for (std::size_t axis = sizes.size(); axis-- > 0 && ++index[axis] == sizes[axis]; ++closed) {
      index[axis] = 0;
    }
    line.append(closed, ']');
    if (i + 1 == cells.size()) break;
    line += ',';
    if (line.size() >= characters_per_line) {
      out << line << line_break;
      line.clear();
    } else {
      line += ' ';
    }
    line.append(closed, '[');
  }
  out << line;
}

}  // namespace onnx2expr::expr

#include "expr/syntax/cell_text.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/compile.h>
#include <nlohmann/json.hpp>
#include "expr/base/error.h"
#include "expr/syntax/names.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t characters_per_line = 90;
constexpr std::size_t characters_per_write = 1U << 16U;

template <typename Number>
void append_number(fmt::memory_buffer& buffer, Number number, NumberSyntax syntax) {
  if (syntax == NumberSyntax::json) {
    fmt::format_to(fmt::appender(buffer), FMT_COMPILE("{}"), number);
    return;
  }
  std::array<char, 400> digits;  // Enough for any double without an exponent.
  buffer.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr);
}

void append_cell(fmt::memory_buffer& buffer, double value, bool is_float, NumberSyntax syntax) {
  using namespace std::string_view_literals;
  if (!std::isfinite(value)) {
    return buffer.append(std::isnan(value) ? R"("NaN")"sv
                         : value > 0       ? R"("Infinity")"sv
                                           : R"("-Infinity")"sv);
  }
  const std::size_t start = buffer.size();
  // Vespa reads a double and then narrows it. This is the one float whose shortest text does not
  // survive being rounded twice.
  if (is_float && std::fabs(static_cast<float>(value)) != 7.038531e-26F) {
    append_number(buffer, static_cast<float>(value), syntax);
  } else {
    append_number(buffer, value, syntax);
  }
  // Parsers read a number with no point as a 64-bit integer.
  const std::string_view text(buffer.data() + start, buffer.size() - start);
  if (text.size() > 15 && text.find_first_of(".e") == std::string_view::npos) buffer.append(".0"sv);
}

}  // namespace

void write_cells(std::ostream& out, const Cells& cells, std::span<const std::int64_t> sizes,
                 NumberSyntax syntax, std::string_view line_break) {
  fmt::memory_buffer buffer;
  const auto repeat = [&](char c, std::size_t count) {
    std::fill_n(fmt::appender(buffer), count, c);
  };
  const auto flush = [&] {
    out << std::string_view(buffer.data(), buffer.size());
    buffer.clear();
  };
  std::size_t line_start = 0;
  std::vector<std::int64_t> index(sizes.size());
  for (std::size_t i = 0, opened = sizes.size(); i < cells.size(); ++i) {
    repeat('[', opened);
    append_cell(buffer, cells[i], cells.holds_floats(), syntax);
    opened = 0;
    for (std::size_t axis = sizes.size(); axis-- > 0; ++opened) {
      if (++index[axis] < sizes[axis]) break;
      index[axis] = 0;
    }
    repeat(']', opened);
    if (i + 1 == cells.size()) break;
    buffer.push_back(',');
    if (buffer.size() - line_start < characters_per_line) {
      buffer.push_back(' ');
      continue;
    }
    buffer.append(line_break);
    if (buffer.size() >= characters_per_write) flush();
    line_start = buffer.size();
  }
  flush();
}

void write_cells(std::ostream& out, const Constant& constant, NumberSyntax syntax,
                 std::string_view line_break) {
  const std::vector<std::int64_t> sizes = constant.type.sizes();
  if (constant.type.is_dense()) return write_cells(out, constant.cells, sizes, syntax, line_break);
  const auto size = static_cast<std::size_t>(constant.type.size());
  out << '{';
  for (std::size_t i = 0; const std::string& label : constant.labels) {
    if (syntax == NumberSyntax::schema && !is_plain_label(label)) {
      throw Error(Fault::usage, "",
                  fmt::format("Vespa reads the label '{}' only from a constant's file", label),
                  "write to a package, with -o FOLDER and --schema NAME");
    }
    if (i > 0) out << ',' << line_break;
    out << nlohmann::json(label).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)
        << ": ";
    const Cells block = constant.cells.visit([&](auto cells) {
      const auto own = cells.subspan(i++ * size, size);
      return Cells(std::vector(own.begin(), own.end()));
    });
    write_cells(out, block, sizes, syntax, line_break);
  }
  out << '}';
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

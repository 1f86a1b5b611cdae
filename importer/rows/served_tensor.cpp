#include "importer/rows/served_tensor.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/scanner.h"
#include "importer/data/json_tensor.h"

namespace onnx2expr::importer {
namespace {

using nlohmann::json;

template <typename Number>
std::optional<Number> whole_number(std::string_view text, int base) {
  Number number = 0;
  const char* end = std::to_address(text.end());
  return std::from_chars(std::to_address(text.begin()), end, number, base) ==
                 std::from_chars_result{end, {}}
             ? std::optional(number)
             : std::nullopt;
}

/// The number of digits tells the type of the cell.
double hex_cell(std::string_view digits) {
  const auto bits = whole_number<std::uint64_t>(digits, 16);
  if (!bits) throw invalid("'{}' is not hexadecimal", digits);
  if (digits.size() == 2) return static_cast<std::int8_t>(*bits);
  if (digits.size() == 16) return std::bit_cast<double>(*bits);
  return std::bit_cast<float>(static_cast<std::uint32_t>(*bits << (digits.size() == 4 ? 16U : 0U)));
}

/// Vespa takes any nesting, and numbers as text.
void append_cells(const json& content, std::vector<double>& cells) {
  if (content.is_array()) {
    for (const json& item : content) append_cells(item, cells);
  } else if (content.is_string()) {
    cells.push_back(number_in_text(content.get_ref<const std::string&>()));
  } else {
    cells.push_back(content.is_number() ? content.get<double>()
                                        : json_to_tensor(content, DType::float64).at(0).number());
  }
}

bool is_addressed(const json& content) {
  return content.is_array() && !content.empty() && content[0].is_object();
}

class TensorReader {
 public:
  explicit TensorReader(const expr::Type& type) : tensor_{type, {}} {
    if (type.is_dense()) tensor_.cells.resize(static_cast<std::size_t>(type.size()));
  }

  expr::Tensor read(const json& content) && {
    if (is_addressed(content)) {
      for (const json& entry : content) read_addressed(entry);
    } else if (tensor_.type.is_scalar()) {
      read_numbers(content, block({}));
    } else if (tensor_.type.is_dense() && content.is_object() &&
               tensor_.type.dimensions().size() == 1) {
      for (const auto& [index, cell] : content.items())
        read_numbers(cell, block({}).subspan(index_in(tensor_.type.dimensions()[0], index), 1));
    } else if (tensor_.type.is_dense()) {
      read_block(content, block({}));
    } else if (content.is_object() && mapped_dimensions() == 1) {
      // Only a block of a mixed tensor can be in hexadecimal digits.
      const auto read = tensor_.type.sizes().empty() ? read_numbers : read_block;
      for (const auto& [label, cells] : content.items()) read(cells, block({label}));
    } else if (!content.empty() || !content.is_structured()) {
      throw invalid("it is not a {}", tensor_.type.to_string());
    }
    return std::move(tensor_).stored();
  }

 private:
  std::int64_t mapped_dimensions() const {
    return std::ranges::count_if(tensor_.type.dimensions(), &expr::Dimension::is_mapped);
  }

  std::span<double> block(const expr::Names& labels) {
    const auto size = static_cast<std::size_t>(tensor_.type.size());
    const auto [entry, is_new] = blocks_.try_emplace(labels, blocks_.size());
    if (is_new && !labels.empty()) {
      tensor_.labels.push_back(labels);
      tensor_.cells.resize(tensor_.cells.size() + size);
    }
    return std::span(tensor_.cells).subspan(entry->second * size, size);
  }

  static void read_block(const json& content, std::span<double> cells) {
    if (content.is_string() && content != "NaN" && content != "Infinity" &&
        content != "-Infinity") {
      const std::string_view digits = content.get_ref<const std::string&>();
      const std::size_t width = digits.size() / cells.size();
      if (width * cells.size() != digits.size() || !std::has_single_bit(width) || width < 2 ||
          width > 16)
        throw invalid("its {} hexadecimal digits are not {} cells", digits.size(), cells.size());
      for (std::size_t i = 0; i < cells.size(); ++i)
        cells[i] = hex_cell(digits.substr(i * width, width));
      return;
    }
    read_numbers(content, cells);
  }

  static void read_numbers(const json& content, std::span<double> cells) {
    std::vector<double> numbers;
    append_cells(content, numbers);
    if (numbers.size() != cells.size())
      throw invalid("it has {} cells, not {}", numbers.size(), cells.size());
    std::ranges::copy(numbers, cells.begin());
  }

  static std::int64_t index_in(const expr::Dimension& dimension, const std::string& label) {
    const std::int64_t index = whole_number<std::int64_t>(label, 10).value_or(-1);
    if (index < 0 || index >= dimension.size)
      throw invalid("'{}' is not an index of the dimension {}", label, dimension.name);
    return index;
  }

  void read_addressed(const json& entry) {
    const bool is_block = entry.contains("values");
    if (!entry.contains("address") || !(is_block || entry.contains("value")))
      throw invalid("a cell has no address or no value");
    expr::Names labels;
    std::int64_t offset = 0;
    for (const expr::Dimension& dimension : tensor_.type.dimensions()) {
      if (is_block && !dimension.is_mapped()) continue;
      const auto found = entry["address"].find(dimension.name);
      if (found == entry["address"].end())
        throw invalid("an address lacks the dimension {}", dimension.name);
      const std::string label = found->is_string() ? found->get<std::string>() : found->dump();
      if (dimension.is_mapped()) {
        labels.push_back(label);
        continue;
      }
      offset += index_in(dimension, label) * tensor_.type.stride(dimension.name);
    }
    if (is_block) return read_block(entry["values"], block(labels));
    read_numbers(entry["value"], block(labels).subspan(offset, 1));
  }

  expr::Tensor tensor_;
  std::map<expr::Names, std::size_t> blocks_;
};

/// What decides the order of the cells.
std::pair<std::size_t, Ints> outline(const expr::Type& type) {
  Ints sizes = type.sizes();
  const std::size_t mapped = type.dimensions().size() - sizes.size();
  std::erase(sizes, 1);
  return {mapped, sizes};
}

expr::Type stated_type(const std::string& text) {
  try {
    return expr::parse_type(text);
  } catch (const Error& error) {
    throw invalid("its type {} cannot be read: {}", text, error.message());
  }
}

}  // namespace

double number_in_text(std::string_view text) {
  std::string_view digits = expr::trimmed(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double number = 0;
  const char* end = std::to_address(digits.end());
  if (std::from_chars(std::to_address(digits.begin()), end, number) !=
      std::from_chars_result{end, {}})
    throw invalid("'{}' is not a number", text);
  return number;
}

expr::Tensor read_served_tensor(const json& value, const expr::Type& type) {
  // With no type in front, "type" and "cells" may be labels.
  const bool has_type = value.contains("type") && value["type"].is_string() &&
                        value["type"].get_ref<const std::string&>().starts_with("tensor");
  const expr::Type own = has_type ? stated_type(value["type"]) : type;
  if (outline(own) != outline(type)) {
    throw invalid("it is a {}, but the model reads a {}", own.to_string(), type.to_string())
        .with_hint("name the package with -o and --schema, or state the type with --type");
  }
  const json* content = &value;
  for (const char* key : {"values", "cells", "blocks"}) {
    if (value.contains(key) && (has_type || own.is_dense() || is_addressed(value[key]) ||
                                (value[key].is_structured() && value[key].empty())))
      content = &value[key];
  }
  expr::Tensor tensor = TensorReader(own).read(*content);
  tensor.type = type;
  return std::move(tensor).stored();
}

}  // namespace onnx2expr::importer

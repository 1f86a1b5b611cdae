#include "importer/data/json_tensor.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "importer/data/number_formats.h"

namespace onnx2expr::importer {
namespace {

using nlohmann::json;

void collect(const json& value, std::span<const std::int64_t> shape,
             std::vector<const json*>& cells) {
  if (value.is_array() != !shape.empty() ||
      (value.is_array() && std::cmp_not_equal(value.size(), shape[0])) || value.is_object()) {
    throw invalid("the value is not a number, a string or an evenly nested array");
  }
  if (shape.empty()) return cells.push_back(&value);
  for (const json& element : value) collect(element, shape.subspan(1), cells);
}

std::optional<Scalar> any_number(const json& cell) {
  if (cell.is_boolean()) return cell.get<bool>() ? 1 : 0;
  if (cell.is_number_unsigned()) return Scalar::integer(cell.get<std::uint64_t>());
  if (cell.is_number_integer()) return Scalar::integer(cell.get<std::int64_t>());
  if (cell.is_number()) return cell.get<double>();
  if (cell.is_null() || cell == "NaN") return not_a_number;
  if (cell == "Infinity") return infinity;
  if (cell == "-Infinity") return -infinity;
  return std::nullopt;
}

Scalar number_of(const json& cell, DType dtype) {
  const std::optional<Scalar> number = any_number(cell);
  const double value = number ? number->number() : 0;
  if (number && is_float(dtype)) {
    const FloatFormat& format = info(dtype).format;
    return info(dtype).bits >= 32 ? *number
                                  : overflow_to_infinity(round_to_format(value, format), format);
  }
  if (!number || value != std::trunc(value) || value < lowest(dtype) || value > highest(dtype)) {
    throw invalid("{} is not a value of type {}",
                  cell.dump(-1, ' ', false, json::error_handler_t::replace), to_string(dtype));
  }
  return *number;
}

}  // namespace

Array json_to_tensor(const json& value, DType dtype) {
  Shape shape;
  for (const json* level = &value; level->is_array() && shape.size() < max_rank;
       level = &level->front()) {
    shape.push_back(static_cast<std::int64_t>(level->size()));
    if (level->empty()) break;
  }
  std::vector<const json*> cells;
  collect(value, shape, cells);
  if (dtype == DType::string) {
    Strings texts;
    for (const json* cell : cells) {
      if (!cell->is_string()) throw invalid("{} is not a string", cell->dump());
      texts.push_back(cell->get<std::string>());
    }
    return {shape, texts};
  }
  Array array(dtype, shape);
  for (std::int64_t i = 0; i < array.size(); ++i) array.set(i, number_of(*cells[i], dtype));
  return array;
}

Array parse_json_tensor(std::string_view text, DType dtype) {
  const json value = json::parse(text, nullptr, false);
  if (value.is_discarded()) throw invalid("the value is neither JSON nor a .pb file");
  return json_to_tensor(value, dtype);
}

}  // namespace onnx2expr::importer

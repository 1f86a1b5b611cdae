#include "importer/rows/field_values.h"

#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/values/builtin.h"
#include "importer/rows/served_tensor.h"

namespace onnx2expr::importer {
namespace {

using simdjson::dom::element;
using Reading = expr::FedAttribute::Reading;

constexpr double unset = std::numeric_limits<double>::quiet_NaN();

/// Vespa takes a number for a string, and the reverse.
std::string text_of(element value) {
  if (value.is_array() || value.is_object()) throw invalid("it is not a single value");
  return value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value);
}

double number_in(element value) {
  if (value.is_number()) return value.get_double();
  const std::string text = text_of(value);
  std::string_view digits = expr::trimmed(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double number = 0;
  const char* end = std::to_address(digits.end());
  if (std::from_chars(std::to_address(digits.begin()), end, number) !=
      std::from_chars_result{end, {}})
    throw invalid("'{}' is not a number", text);
  return number;
}

double single_value(const std::string& type, std::optional<element> value) {
  if (type == "string" || type == "uri") return expr::hash_of(value ? text_of(*value) : "");
  if (type == "bool") return value && expr::lower_case(text_of(*value)) == "true" ? 1 : 0;
  if (!value) return unset;
  const double number = number_in(*value);
  static const std::map<std::string, double> lowest = {
      {"byte", -0x1p7}, {"int", -0x1p31}, {"long", -0x1p63}};
  if (!lowest.contains(type)) return type == "float" ? static_cast<float>(number) : number;
  if (number != std::trunc(number) || std::abs(number + 0.5) > -lowest.at(type))
    throw invalid("{} is not a value of the type {}", text_of(*value), type);
  return number == lowest.at(type) ? unset : number;
}

double from_collection(const expr::FedAttribute& attribute, element value) {
  if (!value.is_array() && !value.is_object()) throw invalid("it is not a collection");
  if (attribute.reading == Reading::count)
    return static_cast<double>(value.is_array() ? value.get_array().size()
                                                : value.get_object().size());
  if (value.is_array() != (attribute.reading == Reading::element))
    throw invalid("it is not {}", value.is_array() ? "a weighted set" : "an array");
  auto item = value.is_array() ? value.at_pointer('/' + attribute.key) : value[attribute.key];
  if (item.error() != simdjson::SUCCESS) return 0;
  if (attribute.reading == Reading::contains) return 1;
  return single_value(value.is_array() ? attribute.declared : "double", item.value());
}

/// False unless it is nothing but arrays of numbers.
bool append_numbers(element value, std::vector<double>& cells) {
  const bool is_cell = value.is_number() || value.is_string();
  if (is_cell) cells.push_back(number_in(value));
  if (!value.is_array()) return is_cell;
  for (const simdjson::dom::array items = value.get_array(); const element item : items) {
    if (!append_numbers(item, cells)) return false;
  }
  return true;
}

expr::Tensor tensor_in(element value, const expr::Type& type) {
  expr::Tensor tensor{type, {}};
  auto wrapped = value["values"];
  const element content = wrapped.error() == simdjson::SUCCESS ? wrapped.value() : value;
  if (type.is_dense() && content.is_array() && append_numbers(content, tensor.cells) &&
      std::ssize(tensor.cells) == type.size())
    return std::move(tensor).stored();

  // The field's own type rules, and tells the keys of the wrapper from labels.
  nlohmann::json json = nlohmann::json::parse(simdjson::minify(value));
  const auto is = [&](const char* key, auto test) {
    return json.contains(key) && std::invoke(test, json[key]);
  };
  if (json.is_object() && (json.empty() || json == nlohmann::json{{"cells", json.array()}}))
    return expr::Tensor::zeros(type);
  if (is("cells", &nlohmann::json::is_object) || is("blocks", &nlohmann::json::is_object) ||
      (is("type", &nlohmann::json::is_string) && json["type"].dump().starts_with("\"tensor")))
    json["type"] = type.to_string();
  return read_served_tensor(json, type);
}

}  // namespace

expr::Tensor value_in_ranking(const expr::FedAttribute& attribute, std::optional<element> fed) {
  if (fed && fed->is_null()) fed.reset();
  const expr::Type& type = attribute.feature.type;
  if (!type.is_scalar()) return fed ? tensor_in(*fed, type) : expr::Tensor::zeros(type);
  if (attribute.reading == Reading::whole)
    return expr::Tensor::scalar(single_value(attribute.declared, fed));
  return expr::Tensor::scalar(fed ? from_collection(attribute, *fed) : 0);
}

}  // namespace onnx2expr::importer

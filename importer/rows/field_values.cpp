#include "importer/rows/field_values.h"

#include <cmath>
#include <limits>
#include <map>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "expr/base/text.h"
#include "expr/syntax/query_text.h"
#include "expr/values/builtin.h"
#include "importer/rows/bound_input.h"
#include "importer/rows/served_tensor.h"

namespace onnx2expr::importer {
namespace {

using simdjson::dom::element;

constexpr double unset = std::numeric_limits<double>::quiet_NaN();

/// Vespa takes a number for a string, and the reverse.
std::string text_of(element value) {
  if (value.is_array() || value.is_object()) throw invalid("it is not a single value");
  return value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value);
}

double number_in(element value) {
  if (value.is_number()) return value.get_double();
  if (value.is_bool()) return value.get_bool() ? 1 : 0;
  if (value.is_null()) return unset;
  return number_in_text(text_of(value));
}

/// The lowest integer marks a single field that is not set. In an array it is a value like any
/// other, though for a byte the expressions have to restore it from the backend's NaN.
double single_value(const std::string& type, element value, bool is_element = false) {
  if (type == "string" || type == "uri") return expr::hash_of(text_of(value));
  if (type == "bool") return expr::lower_case(text_of(value)) == "true" ? 1 : 0;
  const double number = number_in(value);
  static const std::map<std::string, double> lowest = {
      {"byte", -0x1p7}, {"int", -0x1p31}, {"long", -0x1p63}};
  if (!lowest.contains(type)) return type == "float" ? static_cast<float>(number) : number;
  if (number != std::trunc(number) || std::abs(number + 0.5) > -lowest.at(type))
    throw invalid("{} is not a value of the type {}", text_of(value), type);
  return number == lowest.at(type) && !is_element ? unset : number;
}

/// The length of an array or a weighted set, one of its elements, or the weight of a key.
double from_collection(const expr::FeatureRef& feature, const std::string& declared,
                       element value) {
  if (feature.arguments.size() == 1)
    return static_cast<double>(value.is_array() ? value.get_array().size()
                                                : value.get_object().size());
  if (value.is_array() != feature.is_element())
    throw invalid("it is not {}", value.is_array() ? "a weighted set" : "an array");
  auto item = value.is_array() ? value.at_pointer('/' + feature.key()) : value[feature.key()];
  if (item.error() != simdjson::SUCCESS) return 0;
  if (feature.output == "contains") return 1;
  return single_value(value.is_array() ? declared : "double", item.value(), true);
}

/// An array's elements, each with the weight 1, or a weighted set as it is.
nlohmann::json weights_of(element collection) {
  nlohmann::json weights = nlohmann::json::object();
  if (collection.is_array()) {
    for (const simdjson::dom::array items = collection.get_array(); const element item : items)
      weights[text_of(item)] = 1;
  } else {
    for (const simdjson::dom::object items = collection.get_object();
         const auto [key, weight] : items)
      weights[key] = number_in(weight);
  }
  return weights;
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

expr::Tensor value_in_ranking(const expr::Feature& feature, const std::string& declared,
                              std::optional<element> value) {
  if (!value || value->is_null()) return unset_value(feature);
  const expr::FeatureRef& ref = feature.ref;
  const bool is_collection = value->is_array() || value->is_object();
  const bool reads_collection =
      ref.is_tensor_of_collection() ||
      (ref.kind() == expr::FeatureRef::Kind::attribute && !ref.is_whole(ref.kind()));
  if (reads_collection && !is_collection) throw invalid("it is not an array or a weighted set");
  if (ref.is_tensor_of_collection()) return read_served_tensor(weights_of(*value), feature.type);
  if (reads_collection) return expr::Tensor::scalar(from_collection(ref, declared, *value));
  if (!feature.type.is_scalar()) return tensor_in(*value, feature.type);
  if (feature.is_query_input() && feature.is_string && value->is_string())
    return expr::Tensor::scalar(expr::value_of_query_text(value->get_string()));
  // A batch of one is no collection.
  while (value->is_array() && value->get_array().size() == 1) value = value->at(0).value();
  return expr::Tensor::scalar(single_value(declared, *value));
}

}  // namespace onnx2expr::importer

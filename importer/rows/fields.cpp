#include "importer/rows/fields.h"

#include "expr/base/error.h"
#include "expr/syntax/environment.h"
#include "expr/syntax/query_text.h"
#include "importer/data/json_tensor.h"
#include "importer/request/binding_syntax.h"
#include "importer/rows/bound_input.h"
#include "importer/rows/listed_names.h"
#include "importer/rows/served_tensor.h"

namespace onnx2expr::importer {
namespace {

using nlohmann::json;

expr::Reference reference_to(const std::string& feature) {
  return expr::to_reference(expr::parse_written(feature));
}

bool is_made_of_collection(const expr::Reference& feature) {
  return (feature.name == "tensorFromLabels" || feature.name == "tensorFromWeightedSet") &&
         !feature.arguments.empty();
}

double single_value(const json& value, const expr::Feature& feature, Row& row) {
  if (!feature.is_string || !value.is_string()) return read_served_tensor(value, {}).cells[0];
  const std::string& text = row.words.emplace_back(value.get<std::string>());
  return feature.name.starts_with("query(") ? expr::value_of_query_text(text) : expr::hash_of(text);
}

/// The elements of an array, each with the weight 1, or a weighted set as it is.
json weights_of(const json& collection) {
  if (collection.is_object()) return collection;
  json weights = json::object();
  for (const json& each : collection)
    weights[each.is_string() ? each.get<std::string>() : each.dump()] = 1;
  return weights;
}

expr::Tensor feature_of_field(const expr::Feature& feature, const json& field, Row& row) {
  if (field.is_null()) return unset_value(feature);
  const expr::Reference reference = reference_to(feature.name);
  if (is_made_of_collection(reference)) return read_served_tensor(weights_of(field), feature.type);
  if (!feature.type.is_scalar()) return read_served_tensor(field, feature.type);
  if (origin_of(feature.name) == feature.name)
    return expr::Tensor::scalar(single_value(field, feature, row));
  if (!field.is_structured()) throw invalid("it is not an array or a weighted set");
  if (reference.arguments.size() == 1)
    return expr::Tensor::scalar(static_cast<double>(field.size()));
  std::string key = reference.arguments[1].name;
  std::erase(key, '"');
  if (field.is_object()) {
    return expr::Tensor::scalar(!field.contains(key) ? 0
                                : reference.output == "contains"
                                    ? 1
                                    : single_value(field[key], feature, row));
  }
  const std::size_t position = std::strtoul(key.c_str(), nullptr, 10);
  return expr::Tensor::scalar(position < field.size() ? single_value(field[position], feature, row)
                                                      : 0);
}

}  // namespace

std::string origin_of(const std::string& feature) {
  if (!feature.starts_with("attribute(") && !feature.starts_with("tensorFrom")) return feature;
  const expr::Reference reference = reference_to(feature);
  if (is_made_of_collection(reference)) return reference.arguments[0].to_string();
  return reference.name == "attribute" && !reference.arguments.empty()
             ? "attribute(" + reference.arguments[0].to_string() + ")"
             : feature;
}

bool add_field(const Columns& columns, const std::string& name, const json& value, Row& row) {
  std::set<std::string> origins = {listed_name(name), "attribute(" + name + ")"};
  const auto input = std::ranges::find(columns.inputs, name, &Column::name);
  if (input != columns.inputs.end() && input->wiring != nullptr &&
      is_feature(input->wiring->sources[0]))
    origins = {origin_of(input->wiring->sources[0])};
  bool is_read = false;
  for (const expr::Feature& feature : columns.features) {
    const std::string origin = origin_of(feature.name);
    if (!origins.contains(origin) && !origins.contains(feature.name)) continue;
    const bool is_itself = !origins.contains(origin) && !value.is_null();
    row.fields[feature.name] =
        is_itself ? read_served_tensor(value, feature.type) : feature_of_field(feature, value, row);
    is_read = true;
  }
  return is_read;
}

bool is_field_of(const Column& input, const json& value) {
  const expr::Wiring* wiring = input.wiring;
  if (wiring == nullptr || wiring->form == expr::Wiring::Form::row ||
      !is_feature(wiring->sources[0]))
    return false;
  if (value.is_object()) return true;
  if (value.is_null())
    return !wiring->type.is_scalar() || !wiring->count.empty() || !is_float(input.dtype);
  if (!value.is_array() || wiring->form != expr::Wiring::Form::cells ||
      (!value.empty() && value[0].is_array()))
    return false;
  const bool has_other_size = std::ssize(value) != cell_count(input.shape);
  if (!wiring->count.empty()) return has_other_size;
  return wiring->keys && wiring->sources[0].starts_with("tensorFromLabels(") &&
         (has_other_size || value[0].is_string());
}

bool has_fields_of(const Column& input, const Row& row) {
  if (input.wiring == nullptr) return !row.fields.empty();
  if (!input.wiring->count.empty()) return row.fields.contains(input.wiring->count);
  return std::ranges::all_of(input.wiring->sources, [&](const std::string& source) {
    return std::ranges::all_of(features_in(source), [&](const std::string& name) {
      // A query input that is not sent has its default.
      const bool may_be_unsent =
          name.starts_with("query(") &&
          (!is_feature(source) || input.wiring->form == expr::Wiring::Form::row);
      return row.fields.contains(name) || (may_be_unsent && !row.fields.empty());
    });
  });
}

}  // namespace onnx2expr::importer

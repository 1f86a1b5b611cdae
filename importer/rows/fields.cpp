#include "importer/rows/fields.h"

#include "expr/base/error.h"
#include "importer/rows/field_values.h"
#include "importer/rows/listed_names.h"
#include "importer/rows/served_tensor.h"

namespace onnx2expr::importer {
namespace {

using nlohmann::json;

/// Keeps the texts in a field, since the model is later given the text for each hash.
void remember_texts(const json& value, Strings& words) {
  if (value.is_string()) words.push_back(value.get<std::string>());
  if (!value.is_array()) return;
  for (const json& element : value) remember_texts(element, words);
}

}  // namespace

FieldReader::FieldReader(const Columns& columns) : inputs_(columns.inputs) {
  for (const expr::Feature& feature : columns.features) {
    const std::string origin = feature.ref.origin().to_string();
    features_.emplace(origin, std::pair(&feature, true));
    if (origin != feature.name) features_.emplace(feature.name, std::pair(&feature, false));
  }
}

bool FieldReader::add(const std::string& name, const json& value, Row& row) const {
  std::set<std::string> origins = {listed_name(name),
                                   expr::FeatureRef::attribute(name).to_string()};
  if (const Column* own = input(name);
      own != nullptr && own->wiring != nullptr && own->wiring->sources[0].is_feature())
    origins = {own->wiring->sources[0].ref.origin().to_string()};
  std::vector<std::pair<const expr::Feature*, bool>> found;
  for (const std::string& origin : origins) {
    for (auto [entry, end] = features_.equal_range(origin); entry != end; ++entry)
      found.push_back(entry->second);
  }

  thread_local simdjson::dom::parser parser;
  std::optional<simdjson::dom::element> field;
  for (const auto& [each, is_origin] : found) {
    const expr::Feature& feature = *each;
    if (!field)
      field = parser.parse(value.dump(-1, ' ', false, json::error_handler_t::replace)).value();
    // A number in the place of a text is its hash, as Vespa lists it.
    const bool has_text = feature.is_string && !value.is_number();
    if (has_text) remember_texts(value, row.words);
    row.fields[feature.name] =
        is_origin || value.is_null()
            ? value_in_ranking(feature, has_text ? "string" : "double", field)
            : read_served_tensor(value, feature.type);
  }
  return field.has_value();
}

bool is_field_of(const Column& input, const json& value) {
  const expr::Wiring* wiring = input.wiring;
  if (wiring == nullptr || wiring->form == expr::Wiring::Form::row ||
      !wiring->sources[0].is_feature())
    return false;
  if (value.is_object()) return true;
  if (value.is_null())
    return !wiring->type.is_scalar() || !wiring->count.empty() || !is_float(input.dtype);
  if (!value.is_array() || wiring->form != expr::Wiring::Form::cells ||
      (!value.empty() && value[0].is_array()))
    return false;
  const bool has_other_size = std::ssize(value) != cell_count(input.shape);
  if (!wiring->count.empty()) return has_other_size;
  return wiring->keys && wiring->sources[0].ref.name == "tensorFromLabels" &&
         (has_other_size || value[0].is_string());
}

bool has_fields_of(const Column& input, const Row& row) {
  if (input.wiring == nullptr) return !row.fields.empty();
  if (!input.wiring->count.empty()) return row.fields.contains(input.wiring->count);
  return std::ranges::all_of(input.wiring->sources, [&](const expr::InputSource& source) {
    return std::ranges::all_of(source.reads, [&](const expr::FeatureRef& read) {
      // A query input that is not sent has its default.
      const bool may_be_unsent =
          read.kind() == expr::FeatureRef::Kind::query &&
          (!source.is_feature() || input.wiring->form == expr::Wiring::Form::row);
      return row.fields.contains(read.to_string()) || (may_be_unsent && !row.fields.empty());
    });
  });
}

}  // namespace onnx2expr::importer

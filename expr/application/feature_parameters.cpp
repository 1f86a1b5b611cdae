#include "expr/application/feature_parameters.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/application/rank_features.h"
#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

/// What the field would have to be, or nothing if it is that, or is of a kind that we cannot judge.
std::optional<std::string_view> lacking(Parameter wanted, const std::string& name,
                                        const Fields& fields) {
  const auto declared = fields.types.find(name);
  if (declared == fields.types.end() || name.find('.') != std::string::npos) return std::nullopt;
  const std::string_view element = element_of(declared->second);
  const bool is_tensor = element.starts_with("tensor");
  const bool is_numeric = is_number(element) || element == "bool";
  const bool is_position = element == "position";
  if (!is_tensor && !is_numeric && !is_position && element != "string") return std::nullopt;
  const bool is_index = fields.indexes.contains(name);
  const bool is_attribute = fields.attributes.contains(name);
  const bool has_place = fields.attributes.contains(name + "_zcurve");
  const auto unless = [](bool holds, std::string_view what) {
    return holds ? std::nullopt : std::optional(what);
  };
  switch (wanted) {
    case Parameter::searchable: return unless(is_index || is_attribute, "an index or an attribute");
    case Parameter::primitive:
      return unless((is_index || is_attribute) && !is_tensor,
                    "an index, or an attribute of numbers or text");
    case Parameter::index: return unless(is_index, "a text with an index");
    case Parameter::single_index:
      return unless(is_index && element == declared->second, "a single text with an index");
    case Parameter::attribute: return unless(is_attribute, "an attribute");
    case Parameter::primitive_attribute:
      return unless(is_attribute && !is_tensor, "an attribute of numbers or text");
    case Parameter::unindexed_attribute:
      return unless(is_attribute && !is_tensor && !is_index,
                    "an attribute of numbers or text with no index");
    case Parameter::numeric_attribute:
      return unless(is_attribute && is_numeric, "a numeric attribute");
    case Parameter::position: return unless(has_place, "an attribute that is a position");
    case Parameter::point:
      return unless(has_place || (is_attribute && (is_tensor || element == "long")),
                    "an attribute that is a tensor or a position");
    case Parameter::rows:
      return unless(is_attribute && is_tensor && element.find('{') != std::string::npos &&
                        std::ranges::count(element, '[') == 1,
                    "an attribute that is a tensor with mapped dimensions and one other");
    default: return std::nullopt;
  }
}

std::string field_in(const FeatureRef& argument) {
  std::string name = argument.to_string();
  std::erase(name, '"');
  return std::string(trimmed(name.starts_with("field:") ? name.substr(name.find(':') + 1) : name));
}

/// The outputs that the feature has for its field. A tensor has no place on a map.
Names outputs_of(const FeatureRef& feature, const FeatureForm& form, const Fields& fields) {
  if (form.parameters.empty() || form.parameters.back() != Parameter::point) return form.outputs;
  const auto field = fields.attributes.find(field_in(feature.arguments.back()));
  return field != fields.attributes.end() && field->second.type.starts_with("tensor")
             ? Names{"out"}
             : form.outputs;
}

std::string forms_text(const RankFeature& known) {
  Names forms;
  for (const FeatureForm& form : known.forms) {
    Names words;
    for (const Parameter each : form.parameters) {
      words.emplace_back(each == Parameter::field_word   ? "field"
                         : each == Parameter::label_word ? "label"
                         : each == Parameter::number     ? "NUMBER"
                         : each >= Parameter::searchable ? "FIELD"
                                                         : "NAME");
    }
    if (form.repeats) words.back() = "...";
    forms.push_back(words.empty() ? std::string(known.name)
                                  : fmt::format("{}({})", known.name, fmt::join(words, ",")));
  }
  return fmt::format("write {}", fmt::join(forms, " or "));
}

/// A tensor and a single bool have nothing but their value.
std::optional<std::string> misuse_of_attribute(const FeatureRef& feature, const Fields& fields,
                                               bool is_streaming) {
  const auto found = fields.attributes.find(feature.subject());
  if (found == fields.attributes.end()) return std::nullopt;
  const Attribute& attribute = found->second;
  const bool is_tensor = attribute.type.starts_with("tensor");
  const bool has_only_value =
      is_tensor || (attribute.type == "bool" && !attribute.is_collection && !is_streaming);
  const std::string& output = feature.output;
  const bool is_output =
      output.empty() || output == "value" ||
      (!has_only_value && (output == "weight" || output == "contains" || output == "count"));
  if (!is_output)
    return fmt::format("an attribute of type {} has no output '{}'", attribute.type, output);
  if (feature.arguments.size() > 2) return "it takes a field, and at most one position or key";
  // Deployment takes the tensor for a number then.
  if (is_tensor && feature.arguments.size() == 2) return "a tensor has no elements";
  return std::nullopt;
}

}  // namespace

std::vector<std::string> fields_named_by(const FeatureRef& feature) {
  const RankFeature* known = find_rank_feature(feature.name);
  const FeatureForm* form = known == nullptr ? nullptr : known->form_of(feature);
  std::vector<std::string> names;
  for (std::size_t i = 0; form != nullptr && i < feature.arguments.size(); ++i) {
    if (form->at(i) >= Parameter::searchable) names.push_back(field_in(feature.arguments[i]));
  }
  return names;
}

std::optional<Problem> misuse_of(const FeatureRef& feature, const Fields& fields, bool is_streaming,
                                 const Place& place) {
  const auto refusal = [&](const std::string& reason, const std::string& hint = {}) {
    return Problem(place, fmt::format("the backend refuses {}: {}", feature.to_string(), reason),
                   hint, Problem::Kind::unknown_name);
  };
  if (feature.kind() == FeatureRef::Kind::attribute) {
    const std::optional<std::string> reason = misuse_of_attribute(feature, fields, is_streaming);
    return reason ? std::optional(refusal(*reason)) : std::nullopt;
  }
  const RankFeature* known = find_rank_feature(feature.name);
  if (known == nullptr) return std::nullopt;
  // A later Vespa may have more of these, so stating the feature's type overrules us.
  const auto unless_stated = [&](Problem problem) {
    problem.subject = feature;
    return problem;
  };
  const FeatureForm* form = known->form_of(feature);
  if (form == nullptr)
    return unless_stated(refusal("it takes no such arguments", forms_text(*known)));
  const Names outputs = outputs_of(feature, *form, fields);
  if (!feature.output.empty() && !outputs.empty() &&
      std::ranges::count(outputs, feature.output) == 0)
    return unless_stated(
        refusal("it has no such output", real_names("outputs", feature.output, outputs)));
  for (std::size_t i = 0; i < feature.arguments.size(); ++i) {
    const FeatureRef& argument = feature.arguments[i];
    const Parameter wanted = form->at(i);
    if (wanted == Parameter::number && !is_numeral(argument))
      return refusal(fmt::format("'{}' is not a number", argument.to_string()), forms_text(*known));
    if (wanted == Parameter::source && !argument.is_whole(FeatureRef::Kind::attribute) &&
        !argument.is_whole(FeatureRef::Kind::query) && !argument.is_text)
      return refusal(
          fmt::format("'{}' is neither attribute(NAME) nor query(NAME)", argument.to_string()));
    // In streaming mode, every field serves as both an index and an attribute.
    const auto lack = is_streaming ? std::nullopt : lacking(wanted, field_in(argument), fields);
    if (lack)
      return refusal(fmt::format("the field '{}' is not {}", field_in(argument), *lack),
                     "name another field, or change its indexing");
  }
  return std::nullopt;
}

}  // namespace onnx2expr::expr

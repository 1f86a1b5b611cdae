#include "expr/application/feature_parameters.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "expr/base/text.h"

namespace onnx2expr::expr {
namespace {

/// What a feature's field must be.
enum class Wants : std::uint8_t {
  no_field,
  searchable,
  index,
  single_index,
  attribute,
  primitive_attribute,
  unindexed_attribute,
  numeric_attribute,
  point,  ///< A position or a tensor.
};

struct Signature {
  Wants wants;
  std::vector<std::size_t> counts;   ///< Of arguments. With none, it takes any number of fields.
  std::vector<std::string> outputs;  ///< With none, they depend on the rank properties.
};

/// From the blueprints of Vespa's `searchlib`. A feature that is not here is not checked.
const std::map<std::string, Signature, std::less<>>& signatures() {
  using enum Wants;
  // clang-format off
  static const std::map<std::string, Signature, std::less<>> table = {
      {"age", {numeric_attribute, {1}, {"out"}}},
      {"attributeMatch", {unindexed_attribute, {1}, {
          "completeness", "queryCompleteness", "fieldCompleteness", "normalizedWeight",
          "normalizedWeightedWeight", "weight", "significance", "importance", "matches",
          "totalWeight", "averageWeight", "maxWeight"}}},
      {"averageFieldLength", {index, {1}, {"out"}}},
      {"bm25", {index, {1, 2}, {"score"}}},
      {"closeness", {point, {1, 2}, {"out", "logscale"}}},
      {"distance", {point, {1, 2}, {"out", "index", "latitude", "longitude", "km"}}},
      {"distanceToPath", {no_field, {1}, {"distance", "traveled", "product"}}},
      {"dotProduct", {primitive_attribute, {2}, {"scalar"}}},
      {"elementCompleteness", {index, {1}, {
          "completeness", "fieldCompleteness", "queryCompleteness", "elementWeight"}}},
      {"elementSimilarity", {index, {1}, {}}},
      {"euclideanDistance", {attribute, {2}, {"distance"}}},
      {"fieldLength", {single_index, {1}, {"out"}}},
      {"fieldMatch", {single_index, {1}, {
          "score", "proximity", "completeness", "queryCompleteness", "fieldCompleteness",
          "orderness", "relatedness", "earliness", "longestSequenceRatio", "segmentProximity",
          "unweightedProximity", "absoluteProximity", "occurrence", "absoluteOccurrence",
          "weightedOccurrence", "weightedAbsoluteOccurrence", "significantOccurrence", "weight",
          "significance", "importance", "segments", "matches", "outOfOrder", "gaps", "gapLength",
          "longestSequence", "head", "tail", "segmentDistance", "degradedMatches"}}},
      {"fieldTermMatch", {index, {2}, {
          "firstPosition", "lastPosition", "occurrences", "weight", "exactness"}}},
      {"firstPhase", {no_field, {0}, {"score"}}},
      {"firstPhaseRank", {no_field, {0}, {"score"}}},
      {"flowCompleteness", {index, {1}, {
          "completeness", "fieldCompleteness", "queryCompleteness", "elementWeight", "weight",
          "flow"}}},
      {"freshness", {numeric_attribute, {1}, {"out", "logscale"}}},
      {"itemRawScore", {no_field, {1}, {"out"}}},
      {"jaroWinklerDistance", {single_index, {1}, {"out"}}},
      {"matchCount", {searchable, {1}, {"out"}}},
      {"matches", {searchable, {1, 2}, {"out"}}},
      {"nativeAttributeMatch", {primitive_attribute, {}, {"score"}}},
      {"nativeDotProduct", {searchable, {0, 1}, {"out"}}},
      {"nativeFieldMatch", {searchable, {}, {"score"}}},
      {"nativeProximity", {searchable, {}, {"score"}}},
      {"nativeRank", {searchable, {}, {"score"}}},
      {"now", {no_field, {0}, {"out"}}},
      {"proximity", {index, {3}, {"out", "posA", "posB"}}},
      {"queryCompleteness", {index, {1, 2, 3}, {"hit", "miss"}}},
      {"queryTermCount", {no_field, {0}, {"out"}}},
      {"rawScore", {searchable, {1}, {"out"}}},
      {"reverseProximity", {index, {3}, {"out", "posA", "posB"}}},
      {"secondPhase", {no_field, {0}, {"score"}}},
      {"subqueries", {searchable, {1}, {"lsb", "msb"}}},
      {"term", {no_field, {1}, {"connectedness", "significance", "weight"}}},
      {"termDistance", {index, {3}, {
          "forward", "forwardTermPosition", "reverse", "reverseTermPosition"}}},
      {"termEditDistance", {single_index, {1}, {"out", "del", "ins", "sub"}}},
      {"textSimilarity", {single_index, {1}, {
          "score", "proximity", "order", "queryCoverage", "fieldCoverage"}}},
  };
  // clang-format on
  return table;
}

/// What the field would have to be, or nothing if it is that, or is of a kind that we cannot judge.
std::optional<std::string_view> lacking(Wants wants, const std::string& name,
                                        const Fields& fields) {
  const auto declared = fields.types.find(name);
  if (declared == fields.types.end() || name.find('.') != std::string::npos) return std::nullopt;
  const std::string_view element = element_of(declared->second);
  const bool is_tensor = element.starts_with("tensor");
  const bool is_numeric = is_number(element) || element == "bool";
  if (!is_tensor && !is_numeric && element != "string") return std::nullopt;
  const bool is_index = fields.indexes.contains(name);
  const bool is_attribute = fields.attributes.contains(name);
  const auto unless = [](bool holds, std::string_view what) {
    return holds ? std::nullopt : std::optional(what);
  };
  switch (wants) {
    case Wants::no_field: break;
    case Wants::searchable: return unless(is_index || is_attribute, "an index or an attribute");
    case Wants::index: return unless(is_index, "a text with an index");
    case Wants::single_index:
      return unless(is_index && element == declared->second, "a single text with an index");
    case Wants::attribute: return unless(is_attribute, "an attribute");
    case Wants::primitive_attribute:
      return unless(is_attribute && !is_tensor, "an attribute of numbers or text");
    case Wants::unindexed_attribute:
      return unless(is_attribute && !is_tensor && !is_index,
                    "an attribute of numbers or text with no index");
    case Wants::numeric_attribute: return unless(is_attribute && is_numeric, "a numeric attribute");
    case Wants::point:
      return unless(is_attribute && (is_tensor || element == "long"),
                    "an attribute that is a tensor or a position");
  }
  return std::nullopt;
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
  if (feature.arguments.size() > (is_tensor ? 1 : 2))
    return fmt::format("an attribute of type {} takes no such argument", attribute.type);
  return std::nullopt;
}

}  // namespace

std::vector<std::string> fields_named_by(const FeatureRef& feature) {
  const auto known = signatures().find(feature.name);
  if (known == signatures().end() || known->second.wants == Wants::no_field) return {};
  std::span arguments = feature.arguments;
  if (known->second.wants == Wants::point && arguments.size() == 2)
    arguments = feature.subject() == "field" ? arguments.last(1) : arguments.last(0);
  else if (!known->second.counts.empty())
    arguments = arguments.first(std::min<std::size_t>(arguments.size(), 1));
  std::vector<std::string> names;
  for (const FeatureRef& argument : arguments) {
    std::string name = argument.to_string();
    std::erase(name, '"');
    names.emplace_back(
        trimmed(name.starts_with("field:") ? name.substr(name.find(':') + 1) : name));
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
  const auto known = signatures().find(feature.name);
  if (known == signatures().end()) return std::nullopt;
  const auto& [wants, counts, outputs] = known->second;
  // A later Vespa may have more of these, so stating the feature's type overrules us.
  const auto unless_stated = [&](Problem problem) {
    problem.subject = feature;
    return problem;
  };
  if (!counts.empty() && std::ranges::count(counts, feature.arguments.size()) == 0)
    return unless_stated(
        refusal(fmt::format("it takes {} argument(s)", fmt::join(counts, " or "))));
  if (!feature.output.empty() && !outputs.empty() &&
      std::ranges::count(outputs, feature.output) == 0)
    return unless_stated(
        refusal("it has no such output", real_names("outputs", feature.output, outputs)));
  if (wants == Wants::point && feature.arguments.size() == 2 && feature.subject() != "field" &&
      feature.subject() != "label")
    return refusal("its first argument must be 'field' or 'label'");
  // In streaming mode, every field serves as both an index and an attribute.
  for (const std::string& field : is_streaming ? Names() : fields_named_by(feature)) {
    if (const auto wanted = lacking(wants, field, fields))
      return refusal(fmt::format("the field '{}' is not {}", field, *wanted),
                     "name another field, or change its indexing");
  }
  return std::nullopt;
}

}  // namespace onnx2expr::expr

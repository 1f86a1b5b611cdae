#include "expr/application/rank_features.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <regex>

#include "expr/base/error.h"

namespace onnx2expr::expr {
namespace {

/// From the blueprints of Vespa's `searchlib`, and the features that deployment expands.
std::vector<RankFeature> listed_features() {
  using enum Parameter;
  using Outputs = std::vector<std::string>;
  const Dependencies match = Dependency::match;
  const Dependencies query = Dependency::query;
  const Outputs out = {"out"};
  const Outputs score = {"score"};
  const Outputs tensor = {"tensor"};
  const Outputs geographic = {"out", "index", "latitude", "longitude", "km"};
  const Outputs great_circle = {"km", "latitude", "longitude"};
  const Outputs scaled = {"out", "logscale"};
  const Outputs hits = {"hit", "miss"};
  const Outputs pair = {"out", "posA", "posB"};
  const auto any_number = [](std::vector<Parameter> parameters, Outputs outputs) {
    return FeatureForm{std::move(parameters), std::move(outputs), true};
  };
  const auto later = [](std::vector<Parameter> parameters, Outputs outputs) {
    return FeatureForm{std::move(parameters), std::move(outputs), false, true};
  };
  // clang-format off
  return {
      {"age", match, {{{numeric_attribute}, out}}},
      {"attributeMatch", match, {{{unindexed_attribute}, {
          "completeness", "queryCompleteness", "fieldCompleteness", "normalizedWeight",
          "normalizedWeightedWeight", "weight", "significance", "importance", "matches",
          "totalWeight", "averageWeight", "maxWeight"}}}},
      {"averageFieldLength", query, {{{index}, out}}},
      {"bm25", match, {{{index}, score}, later({index, text}, score)}},
      {"bm25_for_labels", match, {later({index}, score)}},
      {"closeness", match, {{{point}, scaled}, {{field_word, point}, scaled},
                            {{label_word, text}, out}}},
      {"closest", match, {{{rows}, out}, {{rows, text}, out}}},
      {"customTokenInputIds", {}, {any_number({number, number, number, feature, feature}, {})}},
      {"debugAttributeWait", match, {{{numeric_attribute, number}, out}}},
      {"debugWait", match, {{{number, number}, out}}},
      {"distance", match, {{{point}, geographic}, {{field_word, point}, geographic},
                           {{label_word, text}, out}}},
      {"distanceToPath", match, {{{text}, {"distance", "traveled", "product"}}}},
      {"dotProduct", match, {{{primitive_attribute, text}, {"scalar"}}}},
      {"elementCompleteness", match, {{{index}, {
          "completeness", "fieldCompleteness", "queryCompleteness", "elementWeight"}}}},
      {"elementSimilarity", match, {{{index}, {}}}},
      {"elementwise", match, {{{text, text}, {}}, {{text, text, text}, {}}}},
      {"euclideanDistance", match, {{{attribute, text}, {"distance"}}}},
      {"fieldInfo", match, {{{}, {}}, {{text}, {}}}},
      {"fieldLength", match, {{{single_index}, out}}},
      {"fieldMatch", match, {{{single_index}, {
          "score", "proximity", "completeness", "queryCompleteness", "fieldCompleteness",
          "orderness", "relatedness", "earliness", "longestSequenceRatio", "segmentProximity",
          "unweightedProximity", "absoluteProximity", "occurrence", "absoluteOccurrence",
          "weightedOccurrence", "weightedAbsoluteOccurrence", "significantOccurrence", "weight",
          "significance", "importance", "segments", "matches", "outOfOrder", "gaps", "gapLength",
          "longestSequence", "head", "tail", "segmentDistance", "degradedMatches"}}}},
      {"fieldTermMatch", match, {{{index, number}, {
          "firstPosition", "lastPosition", "occurrences", "weight", "exactness"}}}},
      {"firstPhase", Dependency::first_phase, {{{}, score}}},
      {"firstPhaseMax", Dependency::first_phase, {{{}, score}}},
      {"firstPhaseRank", Dependency::first_phase, {{{}, score}}},
      {"flowCompleteness", match, {{{index}, {
          "completeness", "fieldCompleteness", "queryCompleteness", "elementWeight", "weight",
          "flow"}}}},
      {"foreach", match, {{{text, text, text, text, text}, {"value"}}}},
      {"freshness", match, {{{numeric_attribute}, scaled}}},
      {"globalSequence", match, {any_number({text}, out)}},
      {"great_circle_distance", match, {{{position}, great_circle},
                                        {{field_word, position}, great_circle}}},
      {"itemRawScore", match, {{{text}, out}}},
      {"jaroWinklerDistance", match, {{{single_index}, out}}},
      {"lightgbm", match, {{{text}, {}}}},
      {"match", match, {{{}, {}}}},
      {"matchCount", match, {{{searchable}, out}}},
      {"matches", match, {{{searchable}, out}, {{searchable, number}, out}}},
      {"nativeAttributeMatch", match, {any_number({primitive_attribute}, score)}},
      {"nativeDotProduct", match, {{{}, out}, {{searchable}, out}}},
      {"nativeFieldMatch", match, {any_number({searchable}, score)}},
      {"nativeProximity", match, {any_number({searchable}, score)}},
      {"nativeRank", match, {any_number({primitive}, score)}},
      {"normalize_linear", Dependency::container, {{{feature}, {}}}},
      {"now", query, {{{}, out}}},
      {"num_docs_indexed", query, {later({}, out)}},
      {"onnx", match, {any_number({text, text}, {})}},
      {"onnxModel", match, {any_number({text, text}, {})}},
      {"onnx_vespa", match, {any_number({text, text}, {})}},
      {"proximity", match, {{{index, number, number}, pair}}},
      {"queryCompleteness", match, {{{index}, hits}, {{index, number}, hits},
                                    {{index, number, number}, hits}}},
      {"queryTermCount", query, {{{}, out}}},
      {"queryTermDocumentFrequency", query, {later({index}, out)}},
      {"random", match, {{{}, {"out", "match"}}, {{text}, {"out", "match"}}}},
      {"randomNormal", match, {{{}, out}, {{number, number}, out}, {{number, number, text}, out}}},
      {"randomNormalStable", match, {{{}, out}, {{number, number}, out},
                                     {{number, number, text}, out}}},
      {"rawScore", match, {{{searchable}, out}}},
      {"reciprocal_rank", Dependency::container, {{{feature}, {}}, {{feature, number}, {}}}},
      {"reciprocal_rank_fusion", Dependency::container, {
          any_number({feature, feature, feature}, {})}},
      {"relevanceScore", Dependency::container, {{{}, {}}}},
      {"reverseProximity", match, {{{index, number, number}, pair}}},
      {"secondPhase", Dependency::second_phase, {{{}, score}}},
      {"subqueries", match, {{{searchable}, {"lsb", "msb"}}}},
      {"tensorFromLabels", {}, {{{source}, tensor}, {{source, text}, tensor}}},
      {"tensorFromLabelsWithOffset", {}, {later({source, text, text}, tensor)}},
      {"tensorFromStructs", Dependency::field, {
          any_number({text, text, text, text, text}, tensor)}},
      {"tensorFromWeightedSet", {}, {{{source}, tensor}, {{source, text}, tensor}}},
      {"term", query, {{{number}, {"connectedness", "significance", "weight"}}}},
      {"termDistance", match, {{{index, number, number}, {
          "forward", "forwardTermPosition", "reverse", "reverseTermPosition"}}}},
      {"termEditDistance", match, {{{single_index}, {"out", "del", "ins", "sub"}}}},
      {"termFieldMd", match, {{{searchable}, {
          "score", "terms", "match", "termsmatched", "firstweight", "occurrences",
          "maxTermWeight"}}}},
      {"termInfo", query, {{{number}, {"queryidx"}}}},
      {"textSimilarity", match, {{{single_index}, {
          "score", "proximity", "order", "queryCoverage", "fieldCoverage"}}}},
      {"tokenAttentionMask", {}, {any_number({number, feature, feature}, {})}},
      {"tokenInputIds", {}, {any_number({number, feature, feature}, {})}},
      {"tokenTypeIds", {}, {any_number({number, feature, feature}, {})}},
      {"value", {}, {any_number({number, number}, {})}},
      {"xgboost", match, {{{text}, {}}}},
  };
  // clang-format on
}

const std::vector<RankFeature>& all_features() {
  static const std::vector<RankFeature> features = listed_features();
  return features;
}

}  // namespace

bool RankFeature::needs_no_arguments() const { return form_of({std::string(name)}) != nullptr; }

bool RankFeature::reads_features() const {
  return std::ranges::any_of(forms[0].parameters, [](Parameter each) {
    return each == Parameter::feature || each == Parameter::source;
  });
}

const FeatureForm* RankFeature::form_of(const FeatureRef& feature) const {
  const std::size_t count = feature.arguments.size();
  const auto found = std::ranges::find_if(forms, [&](const FeatureForm& form) {
    if (form.repeats ? count + 1 < form.parameters.size() : count != form.parameters.size())
      return false;
    return count == 0 ||
           (form.parameters[0] == Parameter::field_word
                ? feature.subject() == "field"
                : form.parameters[0] != Parameter::label_word || feature.subject() == "label");
  });
  return found == forms.end() ? nullptr : &*found;
}

const RankFeature* find_rank_feature(std::string_view name) {
  const auto found = std::ranges::find(all_features(), name, &RankFeature::name);
  return found == all_features().end() ? nullptr : &*found;
}

std::vector<std::string> rank_feature_names() {
  std::vector<std::string> names;
  for (const RankFeature& feature : all_features()) names.emplace_back(feature.name);
  return names;
}

bool is_numeral(const FeatureRef& argument) {
  static const std::regex number(R"("?-?[0-9][0-9.]*([eE][-+]?[0-9]+)?"?)");
  return std::regex_match(argument.name, number);
}

bool is_expanded_by_deployment(const FeatureRef& feature) {
  constexpr std::array names = {"customTokenInputIds", "lightgbm",     "onnx",
                                "onnxModel",           "onnx_vespa",   "tokenAttentionMask",
                                "tokenInputIds",       "tokenTypeIds", "xgboost"};
  return feature.is_normalizer() ||
         (!feature.arguments.empty() && std::ranges::count(names, feature.name) > 0);
}

std::span<const FeatureRef> normalized_by(const FeatureRef& normalizer) {
  std::span values = normalizer.arguments;
  const bool is_fusion = normalizer.name == "reciprocal_rank_fusion";

  if (normalizer.name == "reciprocal_rank" && values.size() == 2 && is_numeral(values[1]))
    values = values.first(1);
  if (is_fusion != (values.size() > 1) || std::ranges::any_of(values, &FeatureRef::is_text)) {
    throw bad_expression(
        "{} takes {}; put an expression in a function, and name that", normalizer.name,
        is_fusion                              ? "two or more names"
        : normalizer.name == "reciprocal_rank" ? "one name, and a number if you like"
                                               : "one name");
  }
  // The container looks for a function or a match feature of that name, and fails to start.
  for (const FeatureRef& value : values) {
    if (value.name == "relevanceScore" || value.kind() == FeatureRef::Kind::query ||
        value.kind() == FeatureRef::Kind::constant)
      throw bad_expression(
          "{} cannot read {} itself; put that in a function, and name the function",
          normalizer.name, value.to_string());
  }
  return values;
}

Type type_of_rank_feature(const FeatureRef& feature) {
  const std::string& name = feature.name;
  const std::size_t count = feature.arguments.size();
  const auto argument = [&](std::size_t i) -> const FeatureRef& {
    if (i >= count) throw bad_expression("{} needs more arguments", feature.to_string());
    return feature.arguments[i];
  };
  const auto cells = [&](std::size_t i) {
    const std::optional<CellType> cell = cell_type_named(argument(i).name);
    if (!cell) throw bad_expression("'{}' is not a cell type", argument(i).name);
    return *cell;
  };
  if (name == "tensorFromLabels" || name == "tensorFromWeightedSet") {
    if (argument(0).arguments.empty())
      throw bad_expression("{} needs an attribute or a query input", name);
    return {CellType::float64,
            {{count > 1 ? argument(1).name : argument(0).arguments[0].to_string()}}};
  }
  if (name == "tensorFromLabelsWithOffset")
    return {CellType::float32, {{argument(1).name}, {argument(2).name}}};
  if (name == "tensorFromStructs") {
    std::vector<Dimension> keys;
    for (std::size_t i = 1; i + 2 < count; ++i) keys.push_back({argument(i).name});
    return {cells(std::max<std::size_t>(count, 4) - 1), std::move(keys)};
  }
  if (name == "elementwise")
    return {count > 2 ? cells(2) : CellType::float64, {{argument(1).name}}};
  if (name == "queryTermDocumentFrequency") return {CellType::float32, {{"term"}}};
  if (name == "bm25_for_labels") return {CellType::float32, {{"label"}}};
  if (!name.starts_with("token") && name != "customTokenInputIds") return {};
  const std::string& length = argument(name == "customTokenInputIds" ? 2 : 0).name;
  std::int64_t size = 0;
  std::from_chars(length.data(), length.data() + length.size(), size);
  return {CellType::float32, {{"d0", 1}, {"d1", size}}};
}

}  // namespace onnx2expr::expr

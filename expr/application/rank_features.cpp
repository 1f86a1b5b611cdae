#include "expr/application/rank_features.h"

#include <algorithm>
#include <charconv>

#include "expr/base/error.h"

namespace onnx2expr::expr {
namespace {

using Takes = RankFeature::Takes;

const std::vector<RankFeature>& all_features() {
  static const std::vector<RankFeature> features = [] {
    std::vector<RankFeature> list;
    const auto add = [&](Takes takes, Dependencies on, std::initializer_list<const char*> names) {
      for (const char* name : names) list.push_back({name, takes, on});
    };
    add(Takes::field, Dependency::match,
        {"age",
         "attributeMatch",
         "bm25",
         "bm25_for_labels",
         "closest",
         "dotProduct",
         "elementCompleteness",
         "elementSimilarity",
         "euclideanDistance",
         "fieldLength",
         "fieldMatch",
         "fieldTermMatch",
         "flowCompleteness",
         "freshness",
         "jaroWinklerDistance",
         "matchCount",
         "matches",
         "proximity",
         "queryCompleteness",
         "rawScore",
         "reverseProximity",
         "subqueries",
         "termDistance",
         "termEditDistance",
         "termFieldMd",
         "textSimilarity"});
    add(Takes::something, Dependency::match,
        {"closeness", "debugAttributeWait", "debugWait", "distance", "distanceToPath",
         "elementwise", "elementwiseBm25", "foreach", "great_circle_distance",
         "internalMaxReduceProdJoin", "itemRawScore", "lightgbm", "onnx", "onnxModel", "onnx_vespa",
         "xgboost"});
    add(Takes::anything, Dependency::match,
        {"fieldInfo", "globalSequence", "match", "nativeAttributeMatch", "nativeDotProduct",
         "nativeFieldMatch", "nativeProximity", "nativeRank", "random", "randomNormal",
         "randomNormalStable"});
    add(Takes::anything, Dependency::query, {"now", "num_docs_indexed", "queryTermCount"});
    add(Takes::something, Dependency::query, {"term", "termInfo"});
    add(Takes::field, Dependency::query, {"averageFieldLength", "queryTermDocumentFrequency"});
    add(Takes::something, {}, {"value"});
    add(Takes::anything, Dependency::first_phase,
        {"firstPhase", "firstPhaseMax", "firstPhaseRank"});
    add(Takes::anything, Dependency::second_phase, {"secondPhase"});
    add(Takes::anything, Dependency::all_hits, {"relevanceScore"});
    add(Takes::features, Dependency::all_hits,
        {"normalize_linear", "reciprocal_rank", "reciprocal_rank_fusion"});
    add(Takes::features, {},
        {"customTokenInputIds", "tensorFromLabels", "tensorFromLabelsWithOffset",
         "tensorFromStructs", "tensorFromWeightedSet", "tokenAttentionMask", "tokenInputIds",
         "tokenTypeIds"});
    return list;
  }();
  return features;
}

}  // namespace

const RankFeature* find_rank_feature(std::string_view name) {
  const auto found = std::ranges::find(all_features(), name, &RankFeature::name);
  return found == all_features().end() ? nullptr : &*found;
}

std::vector<std::string> rank_feature_names() {
  std::vector<std::string> names;
  for (const RankFeature& feature : all_features()) names.emplace_back(feature.name);
  return names;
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

#include "importer/boosters/catboost_features.h"

#include <ranges>

namespace onnx2expr::importer {

CatBoostFeatures::CatBoostFeatures(const BoosterJson& info, Booster& booster)
    : info_(info), booster_(booster) {
  for (const char* kind : {"float_features", "categorical_features"}) {
    for (const BoosterJson& entry : json_part(info, kind)) declare(entry);
  }
  for (const BoosterJson& entry : json_part(info, "cat_features_hash"))
    texts_[static_cast<std::uint32_t>(json_integer(entry.at("hash")))] = entry.at("value");
}

void CatBoostFeatures::declare(const BoosterJson& entry) {
  const std::int64_t position = json_integer(entry.at("flat_feature_index"));
  for (const std::size_t count = checked_width("features", static_cast<double>(position) + 1);
       booster_.features.size() < count;)
    booster_.features.push_back({fmt::format("f{}", booster_.features.size())});
  if (const std::string name = entry.value("feature_id", ""); !name.empty())
    booster_.features[position].name = name;
}

std::int64_t CatBoostFeatures::categorical(const BoosterJson& number) const {
  return json_integer(
      info_.at("categorical_features").at(json_integer(number)).at("flat_feature_index"));
}

Error CatBoostFeatures::lacks_texts(std::int64_t feature) const {
  return unsupported("the file has only hashes for {}categories of '{}'",
                     texts_.empty() ? "the " : "some ", booster_.features[feature].name)
      .with_hint(
          "save it with model.save_model(FILE, format='json', pool=POOL), where the pool has all "
          "rows of training");
}

std::int32_t CatBoostFeatures::code_of(std::int64_t feature, std::uint32_t hash) {
  Strings& labels = booster_.features[feature].categories.labels;
  const auto [entry, is_new] =
      codes_[feature].try_emplace(hash, static_cast<std::int32_t>(labels.size()));
  if (!is_new) return entry->second;
  if (!texts_.contains(hash)) throw lacks_texts(feature);
  labels.push_back(texts_.at(hash));
  return entry->second;
}

Statistics::Condition CatBoostFeatures::condition_of(const BoosterJson& test) {
  using enum Statistics::Condition::Kind;
  if (!test.contains("float_feature_index")) {
    const std::int64_t feature = categorical(test.at("cat_feature_index"));
    const auto hash = static_cast<std::uint32_t>(json_integer(test.at("value")));
    return {equal, feature, static_cast<double>(code_of(feature, hash))};
  }
  const BoosterJson& entry =
      info_.at("float_features").at(json_integer(test.at("float_feature_index")));
  const double border = static_cast<float>(json_number(test.at("border")));
  if (std::isnan(border)) throw invalid("a border is not a number");
  return {entry.value("nan_value_treatment", "") == "AsTrue" ? above_or_missing : above,
          json_integer(entry.at("flat_feature_index")), border};
}

void CatBoostFeatures::choose_types() {
  // The trees may test only those values of a text that look like numbers.
  const bool has_all_texts = json_part(info_, "categorical_features").size() == 1;
  for (const std::int64_t feature : std::views::keys(codes_)) {
    Categories& categories = booster_.features[feature].categories;
    categories.are_texts = has_all_texts
                               ? !std::ranges::all_of(std::views::values(texts_), is_integer_text)
                               : !std::ranges::all_of(categories.labels, is_integer_text);
  }
}

}  // namespace onnx2expr::importer

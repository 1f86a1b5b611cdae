#pragma once

#include <unordered_map>

#include "importer/boosters/formats.h"

namespace onnx2expr::importer {

/// The features of a CatBoost file, which it numbers apart by their kind. Each member throws Error.
class CatBoostFeatures {
 public:
  /// Declares them in `booster`. Both must outlive this.
  CatBoostFeatures(const BoosterJson& info, Booster& booster);

  /// The position among all features of the one that has this number among the categorical ones.
  std::int64_t categorical(const BoosterJson& number) const;
  /// A category gets its code when it is first asked for.
  std::int32_t code_of(std::int64_t feature, std::uint32_t hash);
  /// What a split on a number or on one category tests, or such an element of a combination.
  Statistics::Condition condition_of(const BoosterJson& test);

  /// The categories of all features, by their hashes.
  const std::unordered_map<std::uint32_t, std::string>& texts() const { return texts_; }
  Error lacks_texts(std::int64_t feature) const;
  /// CatBoost writes integers as text, so the look of the categories decides where no source does.
  void choose_types();

 private:
  void declare(const BoosterJson& entry);

  const BoosterJson& info_;
  Booster& booster_;
  std::unordered_map<std::uint32_t, std::string> texts_;
  std::map<std::int64_t, std::unordered_map<std::uint32_t, std::int32_t>> codes_;
};

}  // namespace onnx2expr::importer

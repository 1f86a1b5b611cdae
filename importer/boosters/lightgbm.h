#pragma once

#include "importer/boosters/formats.h"

namespace onnx2expr::importer {

/// What LightGBM's two formats have in common.

struct LightGbmHeader {
  std::vector<Booster::Feature> features;
  std::string version;
  std::string objective;
  double targets = 1;
  bool averages = false;
  std::size_t trees = 0;
  BoosterJson pandas_categories = {};
};

/// A booster with no trees yet.
Booster start_lightgbm(const LightGbmHeader& header);

enum class LightGbmMissing : std::uint8_t { none, zero, nan };

/// `x <= threshold`, without its children.
Booster::Fork lightgbm_split(std::int64_t feature, double threshold, LightGbmMissing missing,
                             bool default_left);

/// The score of a linear leaf, unless one of its features is missing.
struct LinearLeaf {
  double constant = 0;
  std::vector<std::pair<std::int64_t, double>> terms = {};
};

/// Adds tree number `number`. `linear` is by the position of a fork, and empty for plain leaves.
void add_lightgbm_tree(Booster& booster, std::size_t number, Booster::Tree tree,
                       const std::map<std::size_t, LinearLeaf>& linear);

}  // namespace onnx2expr::importer

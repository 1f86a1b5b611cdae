#pragma once

#include <functional>
#include <map>
#include <set>

#include "importer/boosters/booster.h"

/// LightGBM lists the categories of each pandas column that had some, in the order of the columns,
/// but does not say which columns those are. A categorical feature may have had plain integers, and
/// an ordered one counts as a number.
namespace onnx2expr::importer {

/// For each feature, whether its range and its thresholds allow that it held the codes of a list.
std::vector<bool> may_have_held_codes(const Booster& booster);

/// What is known of the features from outside the file.
struct ListEvidence {
  /// For those that the user calls categorical: their vocabulary, or no labels.
  const std::map<std::size_t, Categories>& given;
  const std::vector<bool>& is_used;
  std::function<std::optional<bool>(std::size_t)> reads_text;
};

/// Gives each list to its feature. Returns the features in use for which more than one reading is
/// left. Throws Error.
std::set<std::size_t> assign_lists(Booster& booster, const ListEvidence& evidence);

}  // namespace onnx2expr::importer

#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "importer/data/array.h"

namespace onnx2expr::importer {

/// CatBoost keys a statistic by a hash of the hashes of some categories, and of the outcomes of
/// some conditions. That hash is linear, so the categories can be had back from it.
class HashInverter {
 public:
  /// The hash of a category of each feature.
  using Tuple = std::vector<std::uint32_t>;
  struct Key {
    const Tuple* categories;
    std::uint32_t outcomes;  ///< With the first condition's in the lowest bit.
  };

  /// `texts` has the categories of all features by their hashes, and must outlive the inverter.
  explicit HashInverter(const std::unordered_map<std::uint32_t, std::string>& texts)
      : texts_(texts) {}

  /// It goes by the combinations that it has met, so those of fewer features must come first. A
  /// hash that stands for no known categories has none. Throws Error if there are too many to try.
  std::vector<Key> invert(const Ints& features, std::size_t conditions,
                          std::span<const std::uint64_t> hashes);

 private:
  /// The combinations that are to be tried for all features but one, by their share of the hash.
  struct Search {
    std::size_t position;  ///< Of that one.
    std::vector<std::pair<std::uint64_t, Tuple>> others;
  };

  std::vector<Tuple> candidates(const Ints& features) const;
  double count_of_candidates(const Ints& features) const;
  const Search& search_for(const Ints& features, std::size_t position);
  const Tuple* find(const Ints& features, const Search& search, std::uint64_t hash);

  const std::unordered_map<std::uint32_t, std::string>& texts_;
  /// For each set of features, by the hash of their categories alone.
  std::map<Ints, std::unordered_map<std::uint64_t, Tuple>> met_;
  std::map<std::pair<Ints, std::size_t>, Search> searches_;
};

}  // namespace onnx2expr::importer

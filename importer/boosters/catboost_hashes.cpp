#include "importer/boosters/catboost_hashes.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "expr/base/error.h"

namespace onnx2expr::importer {
namespace {

constexpr double max_combinations_to_try = 5e6;

/// CatBoost adds a part to a hash as `factor * (hash + factor * part)`, modulo 2^64.
constexpr std::uint64_t hash_factor = 0x4906ba494954cb65;

/// By Newton's iteration, which doubles the bits that are right.
constexpr std::uint64_t inverse_factor = [] {
  std::uint64_t inverse = hash_factor;
  while (inverse * hash_factor != 1) inverse *= 2 - (hash_factor * inverse);
  return inverse;
}();

std::uint64_t as_part(std::uint32_t category) {
  return static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(category)});
}

/// The hash before `outcomes` were added to it.
std::uint64_t without_outcomes(std::uint64_t hash, std::size_t conditions, std::uint32_t outcomes) {
  while (conditions-- > 0)
    hash = (hash * inverse_factor) - (hash_factor * ((outcomes >> conditions) & 1U));
  return hash;
}

/// Scales a hash of `count` parts so that the one at `position` counts just once.
std::uint64_t in_units_of(std::uint64_t hash, std::size_t count, std::size_t position) {
  for (std::size_t i = position; i <= count; ++i) hash *= inverse_factor;
  return hash;
}

Ints all_but(Ints features, std::size_t position) {
  features.erase(features.begin() + static_cast<std::ptrdiff_t>(position));
  return features;
}

}  // namespace

double HashInverter::count_of_candidates(const Ints& features) const {
  if (features.empty()) return 1;
  if (const auto met = met_.find(features); met != met_.end())
    return static_cast<double>(met->second.size());
  if (features.size() == 1) return static_cast<double>(texts_.size());
  return count_of_candidates(all_but(features, features.size() - 1)) *
         count_of_candidates({features.back()});
}

std::vector<HashInverter::Tuple> HashInverter::candidates(const Ints& features) const {
  std::vector<Tuple> all;
  if (features.empty()) {
    all.emplace_back();
  } else if (const auto met = met_.find(features); met != met_.end()) {
    std::ranges::copy(std::views::values(met->second), std::back_inserter(all));
  } else if (features.size() == 1) {
    for (const std::uint32_t category : std::views::keys(texts_)) all.push_back({category});
  } else {
    const std::vector<Tuple> lasts = candidates({features.back()});
    for (const Tuple& first : candidates(all_but(features, features.size() - 1))) {
      for (const Tuple& last : lasts) all.emplace_back(first).push_back(last[0]);
    }
  }
  return all;
}

const HashInverter::Search& HashInverter::search_for(const Ints& features, std::size_t position) {
  // Only those for the features at hand are of any more use.
  if (!searches_.empty() && searches_.begin()->first.first != features) searches_.clear();
  const auto [entry, is_new] = searches_.try_emplace({features, position}, Search{position, {}});
  Search& search = entry->second;
  if (!is_new) return search;
  const Ints others = all_but(features, position);
  if (count_of_candidates(others) > max_combinations_to_try) return search;
  for (Tuple& tuple : candidates(others)) {
    tuple.insert(tuple.begin() + static_cast<std::ptrdiff_t>(position), 0);
    std::uint64_t hash = 0;
    for (const std::uint32_t each : tuple)
      hash = hash_factor * (hash + (hash_factor * as_part(each)));
    search.others.emplace_back(in_units_of(hash, tuple.size(), position), std::move(tuple));
  }
  std::ranges::sort(search.others);
  return search;
}

const HashInverter::Tuple* HashInverter::find(const Ints& features, const Search& search,
                                              std::uint64_t hash) {
  // The share of the others differs from the whole by one category's hash, which has 32 bits.
  const auto& others = search.others;
  const std::uint64_t whole = in_units_of(hash, features.size(), search.position);
  const std::uint64_t lowest = whole - INT32_MAX;
  const auto first = static_cast<std::size_t>(
      std::ranges::lower_bound(others, lowest, {}, [](const auto& each) { return each.first; }) -
      others.begin());
  for (std::size_t i = 0; i < others.size(); ++i) {
    const auto& [share, tuple] = others[(first + i) % others.size()];
    if (share - lowest > UINT32_MAX) break;
    const auto category = static_cast<std::uint32_t>(whole - share);
    if (!texts_.contains(category)) continue;
    Tuple& found = met_[features][hash] = tuple;
    found[search.position] = category;
    return &found;
  }
  return nullptr;
}

std::vector<HashInverter::Key> HashInverter::invert(const Ints& features, std::size_t conditions,
                                                    std::span<const std::uint64_t> hashes) {
  std::vector<std::size_t> positions(features.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, {}, [&](std::size_t position) {
    return count_of_candidates(all_but(features, position));
  });
  const auto& met = met_[features];
  const auto first_of = [&](std::uint64_t hash, const auto& categories_of) {
    Key key{nullptr, 0};
    for (; key.outcomes >> conditions == 0; ++key.outcomes) {
      key.categories = categories_of(without_outcomes(hash, conditions, key.outcomes));
      if (key.categories != nullptr) break;
    }
    return key;
  };
  std::vector<Key> keys;
  for (const std::uint64_t hash : hashes) {
    Key& key = keys.emplace_back(first_of(hash, [&](std::uint64_t plain) {
      const auto found = met.find(plain);
      return found == met.end() ? nullptr : &found->second;
    }));
    for (std::size_t i = 0; key.categories == nullptr && i < positions.size(); ++i) {
      const Search& search = search_for(features, positions[i]);
      key = first_of(hash, [&](std::uint64_t plain) { return find(features, search, plain); });
    }
  }
  return keys;
}

}  // namespace onnx2expr::importer

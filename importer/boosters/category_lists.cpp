#include "importer/boosters/category_lists.h"

#include <cmath>

#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t max_pairs_to_weigh = 10'000'000;

bool is_whole(double number) { return std::abs(number - std::round(number)) < 1e-6; }

/// Such a list changes no value that training saw.
bool counts_from_zero(const Categories& list) {
  return !list.are_texts &&
         std::ranges::all_of(list.labels, [code = 0.0](const auto& label) mutable {
           return number_in(label) == code++;
         });
}

/// The readings that count are those that give most lists to features that are known to have had
/// one, and then most to those that look it.
class ListMatcher {
 public:
  ListMatcher(const Booster& booster, const ListEvidence& evidence)
      : booster_(booster), lists_(booster.category_lists), evidence_(evidence) {
    const std::vector<bool> may_have = may_have_held_codes(booster);
    for (std::size_t i = 0; i < may_have.size(); ++i) {
      if (may_have[i]) candidates_.push_back(i);
    }
    if (candidates_.size() * lists_.size() > max_pairs_to_weigh)
      throw invalid("it has {} lists of categories for {} features, which is past the limit",
                    lists_.size(), candidates_.size())
          .with_hint("train with integer codes");
    for (const Categories& list : lists_)
      needs_text_.push_back(list.are_texts && !std::ranges::all_of(list.labels, is_integer_text));
    if (std::ranges::count(needs_text_, true) == 0) return;
    for (const std::size_t feature : candidates_) {
      if (evidence.is_used[feature] && !evidence.given.contains(feature))
        reads_text_[feature] = evidence.reads_text(feature);
    }
  }

  /// For each feature that may have a list: those that it has in some reading, with null for none.
  /// If no reading fits, it has nothing.
  std::map<std::size_t, std::set<const Categories*>> readings() const {
    const std::size_t count = candidates_.size();
    // The best weight of giving the first j lists to the first i candidates, and of the rest.
    std::vector before(count + 1, std::vector(lists_.size() + 1, -infinity));
    std::vector after = before;
    before[0][0] = after[count].back() = 0;
    for (std::size_t i = 0, back = count - 1; i < count; ++i, --back) {
      before[i + 1] = before[i];
      after[back] = after[back + 1];
      for (std::size_t j = 0; j < lists_.size(); ++j) {
        before[i + 1][j + 1] = std::max(before[i][j + 1], before[i][j] + weight(i, j));
        after[back][j] = std::max(after[back][j], weight(back, j) + after[back + 1][j + 1]);
      }
    }
    const double best = after[0][0];
    std::map<std::size_t, std::set<const Categories*>> readings;
    for (std::size_t i = 0; i < count; ++i) {
      std::set<const Categories*>& own = readings[candidates_[i]];
      for (std::size_t j = 0; j <= lists_.size() && std::isfinite(best); ++j) {
        if (before[i][j] + after[i + 1][j] == best) own.insert(nullptr);
        if (j < lists_.size() && before[i][j] + weight(i, j) + after[i + 1][j + 1] == best)
          own.insert(&lists_[j]);
      }
    }
    return readings;
  }

 private:
  /// Numbers that fit a range exactly may as well be an ordered column's, beside a categorical one
  /// of plain integers. Texts in the wrong place do not fit their field, and so need no such care.
  double likeness(const Booster::Feature& feature, std::size_t list) const {
    if (feature.is_categorical) return feature.seen ? 1 : 2;
    const auto last = static_cast<double>(lists_[list].labels.size()) - 1;
    return !needs_text_[list] && feature.seen && feature.seen->low == 0 &&
                   feature.seen->high == last
               ? 1
               : 0;
  }

  double weight(std::size_t candidate, std::size_t list) const {
    constexpr double certain = (2 * max_booster_width) + 1;
    const std::size_t position = candidates_[candidate];
    const Booster::Feature& feature = booster_.features[position];
    const Strings& labels = lists_[list].labels;
    if (feature.seen && feature.seen->high >= static_cast<double>(labels.size())) return -infinity;
    const double declared = likeness(feature, list);
    if (const auto given = evidence_.given.find(position); given != evidence_.given.end()) {
      if (given->second.labels == labels) return 2 * certain;
      // Only pandas gives codes to a feature that training takes for a number.
      return feature.is_categorical ? declared : certain;
    }
    const auto source = reads_text_.find(position);
    if (!needs_text_[list] || source == reads_text_.end() || !source->second) return declared;
    return *source->second ? certain : feature.is_categorical ? declared : -infinity;
  }

  const Booster& booster_;
  const std::vector<Categories>& lists_;
  const ListEvidence& evidence_;
  std::vector<std::size_t> candidates_;
  std::vector<bool> needs_text_;
  std::map<std::size_t, std::optional<bool>> reads_text_;
};

}  // namespace

std::vector<bool> may_have_held_codes(const Booster& booster) {
  std::vector<bool> may_have;
  for (const Booster::Feature& feature : booster.features) {
    const auto& seen = feature.seen;
    may_have.push_back(feature.is_categorical || !seen ||
                       (seen->low >= 0 && is_whole(seen->low) && is_whole(seen->high)));
  }
  for (const Booster::Tree& tree : booster.trees) {
    for (const Booster::Fork& fork : tree.forks) {
      // A threshold lies halfway between two values.
      if (fork.test == Booster::Test::at_most && std::isfinite(fork.value) &&
          !is_whole(fork.value * 2))
        may_have[fork.feature] = false;
    }
  }
  return may_have;
}

std::set<std::size_t> assign_lists(Booster& booster, const ListEvidence& evidence) {
  std::set<std::size_t> undecided;
  if (booster.category_lists.empty()) return undecided;
  for (const auto& [feature, lists] : ListMatcher(booster, evidence).readings()) {
    const auto has_no_effect = [](const Categories* list) {
      return list == nullptr || counts_from_zero(*list);
    };
    const auto is_like_first = [&](const Categories* list) {
      return list != nullptr && *lists.begin() != nullptr && *list == **lists.begin();
    };
    if (!lists.empty() && std::ranges::all_of(lists, is_like_first))
      booster.features[feature].categories = **lists.begin();
    else if (evidence.is_used[feature] &&
             (lists.empty() || !std::ranges::all_of(lists, has_no_effect)))
      undecided.insert(feature);
  }
  return undecided;
}

}  // namespace onnx2expr::importer

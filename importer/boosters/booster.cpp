#include "importer/boosters/booster.h"

#include <array>
#include <charconv>
#include <cmath>

namespace onnx2expr::importer {

void Booster::Tree::check(std::size_t feature_count) const {
  if (forks.empty()) throw invalid("it has no nodes");
  const auto is_feature = [&](std::int64_t index) {
    return index >= 0 && std::cmp_less(index, feature_count);
  };
  if (factor && !is_feature(*factor))
    throw invalid("a leaf reads feature {} of {}", *factor, feature_count);
  std::vector<bool> is_reached(forks.size());
  for (Ints pending = {0}; !pending.empty();) {
    const std::int64_t index = pending.back();
    pending.pop_back();
    if (index < 0 || index >= std::ssize(forks))
      throw invalid("a child is out of the range of its {} nodes", forks.size());
    if (is_reached[index]) throw invalid("it has a cycle, or two ways to one node");
    is_reached[index] = true;
    const Fork& fork = forks[index];
    if (std::isnan(fork.value)) throw invalid("a threshold or a leaf is not a number");
    if (fork.test == Test::leaf) continue;
    if (!is_feature(fork.feature))
      throw invalid("it tests feature {} of {}", fork.feature, feature_count);
    pending.insert(pending.end(), {fork.if_true, fork.if_false});
  }
}

void Booster::Tree::test_members(Fork& fork, std::vector<double> members) {
  fork.test = Test::member;
  fork.value = static_cast<double>(sets.size());
  sets.push_back(std::move(members));
}

void Booster::add(Tree tree) {
  tree.check(features.size() + statistics.bins.size());
  if (tree.target < 0 || tree.target >= std::ssize(bases))
    throw invalid("it scores target {} of {}", tree.target, bases.size());
  trees.push_back(std::move(tree));
}

Booster::Booster(Library from) : library(from) {
  constexpr std::array names = {"LightGBM", "XGBoost", "CatBoost"};
  facts.library = names.at(static_cast<std::size_t>(library));
}

std::vector<bool> Booster::used_features() const {
  std::vector<bool> is_used(features.size() + statistics.bins.size());
  for (const Tree& tree : trees) {
    if (tree.factor) is_used[*tree.factor] = true;
    // XGBoost keeps the nodes that it has pruned.
    for (Ints pending = {0}; !pending.empty();) {
      const Fork& fork = tree.forks[pending.back()];
      pending.pop_back();
      if (fork.test == Test::leaf) continue;
      is_used[fork.feature] = true;
      pending.insert(pending.end(), {fork.if_true, fork.if_false});
    }
  }
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) is_used[i / bases.size()] = true;
  }
  const auto add_tested = [&](const auto& part) {
    for (const Statistics::Condition& each : part.conditions) is_used[each.feature] = true;
  };
  std::ranges::for_each(statistics.bins, add_tested);
  for (const Statistics::Table& table : statistics.tables) {
    add_tested(table);
    for (const std::int64_t feature : table.features) is_used[feature] = true;
  }
  is_used.resize(features.size());
  return is_used;
}

void ask(Booster& booster, const Error& question) {
  booster.facts.questions.push_back(question.with_cause(Cause::other));
}

std::optional<double> number_in(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number = error == std::errc() && end == text.data() + text.size();
  return is_number && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

bool is_integer_text(const std::string& text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text;
}

std::vector<expr::Label> as_labels(const Strings& texts) {
  if (!std::ranges::all_of(texts, is_integer_text)) return {texts.begin(), texts.end()};
  std::vector<expr::Label> labels;
  for (const std::string& text : texts) labels.emplace_back(std::int64_t{std::stoll(text)});
  return labels;
}

std::size_t checked_width(std::string_view what, double count) {
  if (!(count >= 1 && count <= max_booster_width))
    throw invalid("it has {} {}, where 1 to {} are allowed", count, what, max_booster_width);
  return static_cast<std::size_t>(count);
}

}  // namespace onnx2expr::importer

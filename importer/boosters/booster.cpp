#include "importer/boosters/booster.h"

#include <array>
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
  tree.check(features.size());
  if (tree.target < 0 || tree.target >= std::ssize(bases))
    throw invalid("it scores target {} of {}", tree.target, bases.size());
  trees.push_back(std::move(tree));
}

std::string_view to_string(Booster::Library library) {
  constexpr std::array names = {"LightGBM", "XGBoost", "CatBoost"};
  return names.at(static_cast<std::size_t>(library));
}

std::size_t checked_width(std::string_view what, double count) {
  if (!(count >= 1 && count <= max_booster_width))
    throw invalid("it has {} {}, where 1 to {} are allowed", count, what, max_booster_width);
  return static_cast<std::size_t>(count);
}

}  // namespace onnx2expr::importer

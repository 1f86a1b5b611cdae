#include "importer/trees/deep_trees.h"

#include <functional>
#include "expr/syntax/limits.h"

namespace onnx2expr::importer {
namespace {

using expr::GrowingForest;

class TreeCutter {
 public:
  TreeCutter(Builder& builder, const GrowingForest& deep)
      : builder_(builder),
        deep_(deep.forest),
        features_(deep.features()),
        is_cut_(deep_.splits.size()) {
    std::vector<int> heights(deep_.splits.size());
    for (std::size_t i = 0; i < heights.size(); ++i) {
      const Split& split = deep_.splits[i];
      if (split.test == Test::leaf) continue;
      const int height = 1 + std::max(heights[split.if_true], heights[split.if_false]);
      // One level is kept for the test of whether the row gets there.
      is_cut_[i] = height == expr::limits::levels_per_tree - 1;
      heights[i] = is_cut_[i] ? 0 : height;
    }
  }

  GrowingForest run() && {
    for (const std::uint32_t root : deep_.roots) add_piece(root, std::nullopt);
    // Parents come last, so all ways to a piece are known by the time that it is taken.
    while (!reached_.empty()) {
      auto [top, ways] = std::move(*reached_.rbegin());
      reached_.erase(top);
      const expr::ScopedLabel label(builder_.graph(), "reaches_subtree");
      add_piece(top, std::move(ways).finish(builder_.graph()));
    }
    return std::move(sum_);
  }

 private:
  using Split = expr::Forest::Split;
  using Test = expr::Forest::Test;
  /// What a tree gives for a leaf or for a subtree that is cut off.
  using EndValue = std::function<double(std::uint32_t)>;

  void add_piece(std::uint32_t top, std::optional<expr::Id> is_reached) {
    sum_.forest.reads_floats = deep_.reads_floats;
    std::set<std::uint32_t> below;
    copy_tree(top, is_reached, sum_, [&](std::uint32_t end) {
      if (is_cut_[end]) below.insert(end);
      return is_cut_[end] ? 0 : deep_.splits[end].value;
    });
    for (const std::uint32_t cut : below)
      copy_tree(top, is_reached, reached_[cut],
                [&](std::uint32_t end) { return end == cut ? 1 : 0; });
  }

  void copy_tree(std::uint32_t top, std::optional<expr::Id> is_reached, GrowingForest& to,
                 const EndValue& end_value) {
    const std::function<std::uint32_t(std::uint32_t)> copy = [&](std::uint32_t index) {
      builder_.budget().spend_cells(1);
      Split split = deep_.splits[index];
      if (split.test == Test::leaf || (is_cut_[index] && index != top))
        return to.add({.value = end_value(index)});
      split.if_true = copy(split.if_true);
      split.if_false = copy(split.if_false);
      const auto is_zero = [&](std::uint32_t side) {
        return to.forest.splits[side].test == Test::leaf && to.forest.splits[side].value == 0;
      };
      if (index != top && is_zero(split.if_true) && is_zero(split.if_false)) {
        to.forest.splits.pop_back();
        return split.if_true;
      }
      split.feature = to.slot(features_[split.feature]);
      if (split.test == Test::member) split.set = to.add(deep_.sets[split.set]);
      return to.add(split);
    };
    const std::uint32_t tree = copy(top);
    to.forest.roots.push_back(is_reached ? to.add({.test = Test::less,
                                                   .feature = to.slot(*is_reached),
                                                   .if_true = to.add(Split()),
                                                   .if_false = tree,
                                                   .value = 0.5})
                                         : tree);
  }

  Builder& builder_;
  const expr::Forest& deep_;
  expr::Ids features_;
  std::vector<bool> is_cut_;
  GrowingForest sum_;
  std::map<std::uint32_t, GrowingForest> reached_;
};

}  // namespace

GrowingForest cut_deep_trees(Builder& builder, const GrowingForest& deep) {
  return TreeCutter(builder, deep).run();
}

}  // namespace onnx2expr::importer

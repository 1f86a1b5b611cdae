#include "expr/forests/shaping.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

namespace onnx2expr::expr {
namespace {

using Split = Forest::Split;

std::uint32_t append(Forest& forest, const Split& split) {
  forest.splits.push_back(split);
  return static_cast<std::uint32_t>(forest.splits.size() - 1);
}

/// Leaves out a test that makes no difference.
std::uint32_t append_test(Forest& forest, Split test, std::uint32_t if_true,
                          std::uint32_t if_false) {
  const Split& first = forest.splits[if_true];
  const Split& second = forest.splits[if_false];
  if (first.is_leaf() && second.is_leaf() && first.value == second.value) return if_true;
  test.if_true = if_true;
  test.if_false = if_false;
  return append(forest, test);
}

bool is_same_test(const Split& a, const Split& b) {
  return a.test == b.test && a.feature == b.feature && a.value == b.value && a.set == b.set;
}

/// A test on the way to a subtree.
struct Turn {
  bool implies(const Turn& other) const {
    if (split.test == Forest::Test::member || split.test != other.split.test ||
        split.feature != other.split.feature || passes != other.passes)
      return false;
    return passes ? split.value <= other.split.value : split.value >= other.split.value;
  }

  Split split;
  bool passes;
};

class LevelSorter {
 public:
  LevelSorter(Forest& forest, const Odds& odds) : forest_(forest), odds_(odds) {}

  std::uint32_t sorted(std::uint32_t root) {
    tests_.clear();
    leaves_ = 0;
    // Equal leaves may have been merged, so it need not be symmetric any more.
    if (!gather(root) || (std::size_t{1} << tests_.size()) > 4 * leaves_) return root;
    std::ranges::stable_sort(tests_, std::greater(),
                             [&](const Split& test) { return odds_.of_rarer_side(test); });
    passes_.assign(tests_.size(), false);
    const std::uint32_t other = grown(root, 0);
    return failures(other) < failures(root) ? other : root;
  }

 private:
  static constexpr std::size_t max_tests = 16;

  std::size_t position_of(const Split& split) const {
    const auto is_it = [&](const Split& test) { return is_same_test(test, split); };
    return std::ranges::find_if(tests_, is_it) - tests_.begin();
  }

  bool gather(std::uint32_t index) {
    const Split& split = forest_.splits[index];
    if (split.is_leaf()) return ++leaves_ > 0;
    if (position_of(split) == tests_.size()) tests_.push_back(split);
    return tests_.size() <= max_tests && gather(split.if_true) && gather(split.if_false);
  }

  std::optional<bool> implied_outcome(std::size_t level) const {
    for (std::size_t above = 0; above < level; ++above) {
      const bool passes = passes_[above];
      if (Turn{tests_[above], passes}.implies({tests_[level], passes})) return passes;
    }
    return std::nullopt;
  }

  /// The tree under `index`, given the outcomes of the tests above `level`.
  std::uint32_t grown(std::uint32_t index, std::size_t level) {
    for (;;) {
      const Split& split = forest_.splits[index];
      if (split.is_leaf()) return index;
      const std::size_t position = position_of(split);
      if (position >= level) break;
      index = passes_[position] ? split.if_true : split.if_false;
    }
    if (const std::optional<bool> outcome = implied_outcome(level)) {
      passes_[level] = *outcome;
      return grown(index, level + 1);
    }
    passes_[level] = true;
    const std::uint32_t if_true = grown(index, level + 1);
    passes_[level] = false;
    return append_test(forest_, tests_[level], if_true, grown(index, level + 1));
  }

  double failures(std::uint32_t index) const {
    const Split& split = forest_.splits[index];
    if (split.is_leaf()) return 0;
    return odds_.of_rarer_side(split) + failures(split.if_true) + failures(split.if_false);
  }

  Forest& forest_;
  const Odds& odds_;
  std::vector<Split> tests_;
  std::vector<bool> passes_;
  std::size_t leaves_ = 0;
};

class PieceCutter {
 public:
  PieceCutter(Forest& forest, int max_leaves)
      : forest_(forest), max_leaves_(max_leaves), zero_(append(forest, {})) {}

  bool run() {
    for (const std::uint32_t root : std::exchange(forest_.roots, {})) add_piece(trimmed(root), {});
    return fits_;
  }

 private:
  struct Piece {
    std::uint32_t index = 0;
    int leaves = 1;
  };

  using Way = std::vector<Turn>;

  /// Without the turns that a later one implies.
  Way needed_turns() const {
    Way needed;
    for (const Turn& turn : std::views::reverse(way_)) {
      if (std::ranges::none_of(needed, [&](const Turn& later) { return later.implies(turn); }))
        needed.push_back(turn);
    }
    return needed;
  }

  /// `way` starts at the piece.
  void add_piece(Piece piece, const Way& way) {
    for (const auto& [split, passes] : way) {
      piece.index =
          append_test(forest_, split, passes ? piece.index : zero_, passes ? zero_ : piece.index);
    }
    fits_ &= piece.leaves + std::ssize(way) <= max_leaves_;
    if (piece.index != zero_) forest_.roots.push_back(piece.index);
  }

  /// What is left of a subtree once it fits under the way to it.
  Piece trimmed(std::uint32_t index) {
    const Split split = forest_.splits[index];
    if (split.is_leaf() || !fits_) return {index};
    std::array<Piece, 2> sides;
    for (const bool passes : {true, false}) {
      way_.push_back({split, passes});
      sides.at(passes ? 1 : 0) = trimmed(passes ? split.if_true : split.if_false);
      way_.pop_back();
    }
    const auto leaves = [&] { return sides[0].leaves + sides[1].leaves; };
    const auto is_too_large = [&] {
      return leaves() + std::ssize(way_) > max_leaves_ &&
             leaves() + std::ssize(needed_turns()) > max_leaves_;
    };
    while (leaves() > 2 && is_too_large()) {
      const bool passes = sides[1].leaves >= sides[0].leaves;
      way_.push_back({split, passes});
      add_piece(std::exchange(sides.at(passes ? 1 : 0), {zero_}), needed_turns());
      way_.pop_back();
    }
    if (sides[1].index == split.if_true && sides[0].index == split.if_false)
      return {index, leaves()};
    if (sides[0].index == zero_ && sides[1].index == zero_) return {zero_};
    Split rest = split;
    rest.if_true = sides[1].index;
    rest.if_false = sides[0].index;
    return {append(forest_, rest), leaves()};
  }

  Forest& forest_;
  int max_leaves_;
  std::uint32_t zero_;
  Way way_;
  bool fits_ = true;
};

}  // namespace

Forest with_levels_reordered(Forest forest, const Odds& odds) {
  LevelSorter sorter(forest, odds);
  for (std::uint32_t& root : forest.roots) {
    // A bare number would break the forest.
    const std::uint32_t sorted = sorter.sorted(root);
    if (!forest.splits[sorted].is_leaf()) root = sorted;
  }
  return forest;
}

std::optional<Forest> cut_to_size(Forest forest, int max_leaves) {
  if (!PieceCutter(forest, max_leaves).run()) return std::nullopt;
  return forest;
}

}  // namespace onnx2expr::expr

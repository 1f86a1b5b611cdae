#include "importer/trees/forest_builder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expr/base/error.h"
#include "expr/syntax/limits.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"
#include "importer/trees/deep_trees.h"

namespace onnx2expr::importer {
namespace {

using Mode = Ensemble::Mode;

// Trees may share nodes, so their text is paid for before it is printed, at the most that is usual.
constexpr double characters_per_split = 100;
constexpr double characters_per_member = 20;

// No set can hold NaN, so it is renamed to a number that is no category, and that one to another.
constexpr double missing_category = -0.5;
constexpr double other_category = -1.5;

double first_float_above(double bound) {
  const auto nearest = static_cast<float>(bound);
  return nearest > bound ? nearest
                         : std::nextafter(nearest, std::numeric_limits<float>::infinity());
}

}  // namespace

std::optional<double> ForestBuilder::add(std::span<const std::uint32_t> tree,
                                         const LeafValue& leaf_value) {
  Budget& budget = row_.builder().budget();
  budget.spend_cells(std::ssize(tree), double{sizeof(Split)} / sizeof(double));
  const std::size_t start = trees_.forest.splits.size();
  // Positions count from the tree's lowest, so that a small tree needs a small table.
  const auto [low, high] = std::ranges::minmax(tree);
  converted_.resize(high - low + 1);
  chains_.clear();
  for (const std::uint32_t index : tree) {
    const Ensemble::Fork& node = ensemble_.nodes[index];
    if (node.mode == Mode::leaf) {
      converted_[index - low] = {Subtree{trees_.add({.value = leaf_value(node)})}};
    } else {
      converted_[index - low] =
          convert(node, converted_[node.if_true - low], converted_[node.if_false - low]);
    }
  }
  const Subtree root = subtree_of(converted_[tree.back() - low]);
  if (root.depth == 0) {
    const double value = trees_.forest.splits[root.index].value;
    trees_.forest.splits.resize(start);
    return value;
  }
  budget.spend_characters(root.characters);
  trees_.forest.roots.push_back(root.index);
  depth_ = std::max(depth_, root.depth);
  return std::nullopt;
}

Value ForestBuilder::finish() && {
  if (trees_.forest.roots.empty()) return row_.builder().scalar(0, DType::float64);
  if (depth_ > expr::limits::levels_per_tree)
    trees_ = cut_deep_trees(row_.builder(), trees_, less());
  expr::Graph& graph = row_.graph();
  const expr::ScopedLabel label(graph, trees_.forest.sets.empty() ? "trees" : "category_trees");
  return {row_.builder(), DType::float64, std::move(trees_).finish(graph), {}, {}};
}

ForestBuilder::Subtree ForestBuilder::subtree_of(Converted& node) {
  if (!node.subtree) node.subtree = set_split(*node.chain);
  return *node.subtree;
}

ForestBuilder::Converted ForestBuilder::convert(const Ensemble::Fork& node, Converted& if_true,
                                                Converted& if_false) {
  const bool is_inverse = node.mode == Mode::not_equal;
  const Subtree hit = subtree_of(is_inverse ? if_false : if_true);
  Converted& missed = is_inverse ? if_true : if_false;
  const Chain* rest = node.mode >= Mode::equal ? missed.chain : nullptr;
  if (rest != nullptr && rest->test->feature == node.feature &&
      same(rest->if_member.index, hit.index))
    return {{}, &chains_.emplace_back(&node, hit, rest->otherwise, rest)};
  const Subtree otherwise = subtree_of(missed);
  if (hit.depth == 0 && same(hit.index, otherwise.index)) return {hit};
  if (node.mode < Mode::equal) return {ordered_split(node, hit, otherwise)};
  return {{}, &chains_.emplace_back(&node, hit, otherwise, nullptr)};
}

ForestBuilder::Subtree ForestBuilder::ordered_split(const Ensemble::Fork& node, Subtree if_true,
                                                    Subtree if_false) {
  // Every such test is `x <= bound`, or its opposite.
  const bool is_inclusive = node.mode == Mode::at_most || node.mode == Mode::greater;
  const bool is_opposite = node.mode == Mode::at_least || node.mode == Mode::greater;
  const double bound = is_inclusive ? node.threshold : std::nextafter(node.threshold, -infinity);
  const bool floats = row_.dtype() == DType::float32;
  const double value = floats ? first_float_above(bound) : bound;
  if (!std::isfinite(node.threshold) || !std::isfinite(value)) {
    constexpr std::array comparisons = {Builtin::less_equal, Builtin::less, Builtin::greater_equal,
                                        Builtin::greater};
    const auto passes = [&](const Scalar& x) {
      const Scalar by_value =
          call(comparisons.at(static_cast<std::size_t>(node.mode)), x, node.threshold);
      return node.missing_is_true ? select(is_nan(x), 1, by_value) : by_value;
    };
    return flag_split(node.feature, passes, if_true, if_false);
  }

  const bool missing_goes_low = node.missing_is_true != is_opposite;
  const Test test = floats ? (missing_goes_low ? Test::not_at_least : Test::less)
                           : (missing_goes_low ? Test::not_above : Test::at_most);
  if (is_opposite) std::swap(if_true, if_false);
  return push({.test = test, .feature = trees_.slot(feature(node.feature)), .value = value},
              if_true, if_false);
}

ForestBuilder::Subtree ForestBuilder::set_split(const Chain& chain) {
  std::vector<double> members;
  bool missing_is_member = false;
  for (const Chain* link = &chain; link != nullptr; link = link->rest) {
    const Ensemble::Fork& node = *link->test;
    const std::span<const double> own =
        node.mode == Mode::member ? std::span(ensemble_.members).subspan(node.first, node.count)
                                  : std::span(&node.threshold, 1);
    row_.builder().budget().spend_cells(std::ssize(own));
    members.insert(members.end(), own.begin(), own.end());
    // NaN is in no set, and so passes a test for inequality by itself.
    missing_is_member |= node.missing_is_true && node.mode != Mode::not_equal;
  }
  const auto is_plain = [](double member) {
    return std::isfinite(member) && member == static_cast<float>(member) &&
           member != missing_category && member != other_category;
  };
  if (row_.dtype() == DType::float32 && !members.empty() &&
      std::ranges::all_of(members, is_plain)) {
    if (missing_is_member) members.push_back(missing_category);
    trees_.forest.sets.push_back(std::move(members));
    return push({.test = Test::member,
                 .feature = trees_.slot(category(chain.test->feature, missing_is_member)),
                 .set = static_cast<std::uint32_t>(trees_.forest.sets.size() - 1)},
                chain.if_member, chain.otherwise);
  }
  const auto passes = [&](const Scalar& x) {
    expr::Graph& graph = row_.graph();
    Scalar found = missing_is_member ? is_nan(x) : 0;
    expr::Ids finite;
    for (const double member : members) {
      if (std::isfinite(member)) finite.push_back(graph.number(member));
    }
    for (const double member : {-infinity, infinity}) {
      if (std::ranges::count(members, member) > 0) found = select(equal(x, member), 1, found);
    }
    return finite.empty() ? found : select({graph, graph.member(x.id_in(graph), finite)}, 1, found);
  };
  return flag_split(chain.test->feature, passes, chain.if_member, chain.otherwise);
}

ForestBuilder::Subtree ForestBuilder::flag_split(std::uint32_t tested, const UnaryFormula& passes,
                                                 Subtree if_true, Subtree if_false) {
  expr::Graph& graph = row_.graph();
  const expr::Id plain = feature(tested);
  const expr::ScopedLabel label(graph, ensemble_.label("test", tested));
  const expr::Id flag = graph.map(plain, passes({graph, graph.argument(0)}).id_in(graph));
  return push({.test = less(), .feature = trees_.slot(flag), .value = 0.5}, if_false, if_true);
}

ForestBuilder::Subtree ForestBuilder::push(Split split, Subtree if_true, Subtree if_false) {
  split.if_true = if_true.index;
  split.if_false = if_false.index;
  const auto members =
      static_cast<double>(split.test == Test::member ? trees_.forest.sets[split.set].size() : 0);
  return {trees_.add(split), 1 + std::max(if_true.depth, if_false.depth),
          if_true.characters + if_false.characters + characters_per_split +
              (members * characters_per_member)};
}

bool ForestBuilder::same(std::uint32_t first, std::uint32_t second) const {
  const expr::Forest& forest = trees_.forest;
  for (std::vector<std::pair<std::uint32_t, std::uint32_t>> pending;;) {
    const Split& a = forest.splits[first];
    const Split& b = forest.splits[second];
    if (first != second) {
      row_.builder().budget().spend_cells(1);
      if (a.test != b.test || a.feature != b.feature || a.value != b.value) return false;
      if (a.test == Test::member && forest.sets[a.set] != forest.sets[b.set]) return false;
      if (a.test != Test::leaf)
        pending.insert(pending.end(), {{a.if_true, b.if_true}, {a.if_false, b.if_false}});
    }
    if (pending.empty()) return true;
    std::tie(first, second) = pending.back();
    pending.pop_back();
  }
}

expr::Id ForestBuilder::feature(std::uint32_t index) {
  const auto [entry, is_new] = features_.try_emplace(index);
  if (is_new) {
    expr::Graph& graph = row_.graph();
    const expr::ScopedLabel label(graph, ensemble_.label("feature", index));
    entry->second = tested_feature(row_, index);
  }
  return entry->second;
}

expr::Id ForestBuilder::category(std::uint32_t index, bool names_missing) {
  expr::Graph& graph = row_.graph();
  expr::Id value = feature(index);
  const expr::ScopedLabel label(
      graph, ensemble_.label("category", index) + (names_missing ? "_or_missing" : ""));
  if (names_missing) {
    const Scalar x(graph, graph.argument(0));
    const Scalar renamed =
        select(is_nan(x), missing_category, select(equal(x, missing_category), other_category, x));
    value = graph.function(graph.map(value, renamed.id_in(graph)));
  }
  // In the container, `in` is always false unless it tests a function of this form.
  return graph.call(Builtin::add, {graph.number(0), value});
}

}  // namespace onnx2expr::importer

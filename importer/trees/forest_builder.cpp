#include "importer/trees/forest_builder.h"

#include <algorithm>
#include <bit>
#include <cmath>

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
      converted_[index - low] = {Subtree{trees_.add(Split{.value = leaf_value(node)})}};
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
  trees_.forest.reads_floats = row_.dtype() == DType::float32;
  if (depth_ > expr::limits::levels_per_tree) trees_ = cut_deep_trees(row_.builder(), trees_);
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
  // Every such test is `x < bound`, or its opposite.
  const bool is_inclusive = node.mode == Mode::at_most || node.mode == Mode::greater;
  bool is_opposite = node.mode == Mode::at_least || node.mode == Mode::greater;
  double bound = is_inclusive ? std::nextafter(node.threshold, infinity) : node.threshold;
  if (std::isnan(bound) || (is_inclusive && node.threshold == infinity)) {
    // All numbers go the same way.
    is_opposite = !std::isnan(bound) && !is_opposite;
    bound = -infinity;
  }
  if (is_opposite) std::swap(if_true, if_false);
  return push({.test = node.missing_is_true != is_opposite ? Test::not_at_least : Test::less,
               .feature = slot(node.feature),
               .rows = node.rows,
               .value = bound},
              if_true, if_false);
}

ForestBuilder::Subtree ForestBuilder::set_split(const Chain& chain) {
  std::set<std::uint64_t> members;
  for (const Chain* link = &chain; link != nullptr; link = link->rest) {
    const Ensemble::Fork& node = *link->test;
    const std::span<const double> own =
        node.mode == Mode::member ? std::span(ensemble_.members).subspan(node.first, node.count)
                                  : std::span(&node.threshold, 1);
    row_.builder().budget().spend_cells(std::ssize(own));
    for (const double member : own) {
      if (!std::isnan(member)) members.insert(std::bit_cast<std::uint64_t>(member + 0));
    }
    // NaN is in no set, and so passes a test for inequality by itself.
    if (node.missing_is_true && node.mode != Mode::not_equal)
      members.insert(std::bit_cast<std::uint64_t>(not_a_number));
  }
  if (members.empty()) return chain.otherwise;
  const auto [set, is_new] = sets_.try_emplace({chain.test->feature, std::move(members)});
  if (is_new) {
    std::vector<double> numbers;
    for (const std::uint64_t bits : set->first.second)
      numbers.push_back(std::bit_cast<double>(bits));
    set->second = trees_.add(std::move(numbers));
  }
  return push({.test = Test::member,
               .feature = slot(chain.test->feature),
               .set = set->second,
               .rows = chain.test->rows},
              chain.if_member, chain.otherwise);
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
      if (a.test != b.test || a.feature != b.feature || a.set != b.set || a.value != b.value)
        return false;

      if (a.test != Test::leaf)
        pending.insert(pending.end(), {{a.if_true, b.if_true}, {a.if_false, b.if_false}});
    }
    if (pending.empty()) return true;
    std::tie(first, second) = pending.back();
    pending.pop_back();
  }
}

std::uint32_t ForestBuilder::slot(std::uint32_t feature) {
  const auto [entry, is_new] = slots_.try_emplace(feature);
  if (!is_new) return entry->second;
  expr::Graph& graph = row_.graph();
  const expr::ScopedLabel label(graph, ensemble_.label("feature", feature));
  const expr::Id cell = place(out_of_row(row(row_, 0, feature)), {});
  const bool has_name =
      graph[cell].op == expr::Op::function || graph[cell].op == expr::Op::reference;
  const bool is_exact = has_name && row_.dtype() == DType::float64;
  return entry->second = trees_.slot(is_exact ? cell : graph.function(graph.exact(cell)));
}

}  // namespace onnx2expr::importer

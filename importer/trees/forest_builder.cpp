#include "importer/trees/forest_builder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expr/base/failure.h"
#include "expr/syntax/limits.h"
#include "importer/builder/placement.h"
#include "importer/builder/views.h"

namespace onnx2expr::importer {
namespace {

using Mode = Ensemble::Mode;

// Trees may share nodes, so their text is paid for before it is printed, at the most that is usual.
constexpr double characters_per_split = 100;
constexpr double characters_per_member = 20;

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
  const std::size_t start = forest_.splits.size();
  // Positions count from the tree's lowest, so that a small tree needs a small table.
  const auto [low, high] = std::ranges::minmax(tree);
  converted_.resize(high - low + 1);
  for (const std::uint32_t index : tree) {
    const Ensemble::Fork& node = ensemble_.nodes[index];
    if (node.mode == Mode::leaf) {
      converted_[index - low] = {static_cast<std::uint32_t>(forest_.splits.size())};
      forest_.splits.push_back({.value = leaf_value(node)});
    } else {
      converted_[index - low] =
          convert(node, converted_[node.if_true - low], converted_[node.if_false - low]);
    }
  }
  const Subtree root = converted_[tree.back() - low];
  if (root.depth == 0) {
    const double value = forest_.splits[root.index].value;
    forest_.splits.resize(start);
    return value;
  }
  budget.spend_characters(root.characters);
  forest_.roots.push_back(root.index);
  return std::nullopt;
}

Value ForestBuilder::finish() && {
  if (forest_.roots.empty()) return row_.builder().scalar(0, DType::float64);
  expr::Ids features(slots_.size());
  for (const auto& [id, position] : slots_) features[position] = id;
  expr::Graph& graph = row_.graph();
  const expr::ScopedLabel label(graph, forest_.sets.empty() ? "trees" : "category_trees");
  return {row_.builder(),
          DType::float64,
          graph.forest(std::move(forest_), std::move(features)),
          {},
          {}};
}

ForestBuilder::Subtree ForestBuilder::convert(const Ensemble::Fork& node, Subtree if_true,
                                              Subtree if_false) {
  if (if_true.depth == 0 && same(if_true.index, if_false.index)) return if_true;
  return node.mode < Mode::equal ? ordered_split(node, if_true, if_false)
                                 : set_split(node, if_true, if_false);
}

ForestBuilder::Subtree ForestBuilder::ordered_split(const Ensemble::Fork& node, Subtree if_true,
                                                    Subtree if_false) {
  // Every such test is `x <= bound`, or its opposite.
  const bool is_inclusive = node.mode == Mode::at_most || node.mode == Mode::greater;
  const bool is_opposite = node.mode == Mode::at_least || node.mode == Mode::greater;
  const double bound = is_inclusive ? node.threshold : std::nextafter(node.threshold, -infinity);
  const bool floats = row_.dtype() == DType::float32;
  const double value = floats ? first_float_above(bound) : bound;
  if (!std::isfinite(node.threshold) || !std::isfinite(value))
    return flag_split(node, if_true, if_false);

  const bool missing_goes_low = node.missing_is_true != is_opposite;
  const Test test = floats ? (missing_goes_low ? Test::not_at_least : Test::less)
                           : (missing_goes_low ? Test::not_above : Test::at_most);
  if (is_opposite) std::swap(if_true, if_false);
  return push({.test = test, .feature = slot(feature(node.feature)), .value = value}, if_true,
              if_false);
}

ForestBuilder::Subtree ForestBuilder::set_split(const Ensemble::Fork& node, Subtree if_true,
                                                Subtree if_false) {
  std::vector<double> members = members_of(node);
  const auto is_plain = [](double member) {
    return std::isfinite(member) && member == static_cast<float>(member);
  };
  // NaN is in no set, and so passes a test for inequality by itself.
  const bool missing_is_member = node.missing_is_true && node.mode != Mode::not_equal;
  if (row_.dtype() != DType::float32 || missing_is_member || members.empty() ||
      !std::ranges::all_of(members, is_plain)) {
    return flag_split(node, if_true, if_false);
  }
  if (node.mode == Mode::not_equal) std::swap(if_true, if_false);

  // In the container, `in` is always false unless it tests a function of this form.
  expr::Graph& graph = row_.graph();
  const expr::Id plain = feature(node.feature);
  const expr::ScopedLabel label(graph, fmt::format("category_{}", node.feature));
  const std::uint32_t tested = slot(graph.call(Builtin::add, {graph.number(0), plain}));

  // A chain of equalities that all lead to the same place is one set.
  const Split next = forest_.splits[if_false.index];
  if (next.test == Test::member && next.feature == tested && same(next.if_true, if_true.index)) {
    row_.builder().budget().spend_cells(std::ssize(forest_.sets[next.set]));
    members.insert(members.end(), forest_.sets[next.set].begin(), forest_.sets[next.set].end());
    if_false = children_[next.set].second;
  }
  forest_.sets.push_back(std::move(members));
  children_.emplace_back(if_true, if_false);
  const auto set = static_cast<std::uint32_t>(forest_.sets.size() - 1);
  return push({.test = Test::member, .feature = tested, .set = set}, if_true, if_false);
}

/// Any other test is computed outside the forest, as a feature that is 0 or 1.
ForestBuilder::Subtree ForestBuilder::flag_split(const Ensemble::Fork& node, Subtree if_true,
                                                 Subtree if_false) {
  constexpr std::array comparisons = {Builtin::less_equal, Builtin::less,  Builtin::greater_equal,
                                      Builtin::greater,    Builtin::equal, Builtin::not_equal};
  expr::Graph& graph = row_.graph();
  const expr::Id plain = feature(node.feature);
  const expr::ScopedLabel label(graph, fmt::format("test_{}", node.feature));
  const Scalar x(graph, graph.argument(0));
  Scalar passes = 0;
  if (node.mode != Mode::member) {
    passes = call(comparisons.at(static_cast<std::size_t>(node.mode)), x, node.threshold);
  } else {
    expr::Ids finite;
    for (const double member : members_of(node)) {
      if (std::isfinite(member)) {
        finite.push_back(graph.number(member));
      } else {
        passes = select(equal(x, member), 1, passes);
      }
    }
    if (!finite.empty()) passes = select({graph, graph.member(x.id_in(graph), finite)}, 1, passes);
  }
  if (node.missing_is_true) passes = select(is_nan(x), 1, passes);
  const std::uint32_t flag = slot(graph.map(plain, passes.id_in(graph)));
  const Test test = row_.dtype() == DType::float32 ? Test::less : Test::at_most;
  return push({.test = test, .feature = flag, .value = 0.5}, if_false, if_true);
}

ForestBuilder::Subtree ForestBuilder::push(Split split, Subtree if_true, Subtree if_false) {
  split.if_true = if_true.index;
  split.if_false = if_false.index;
  forest_.splits.push_back(split);
  const auto members =
      static_cast<double>(split.test == Test::member ? forest_.sets[split.set].size() : 0);
  const Subtree result{static_cast<std::uint32_t>(forest_.splits.size() - 1),
                       1 + std::max(if_true.depth, if_false.depth),
                       if_true.characters + if_false.characters + characters_per_split +
                           (members * characters_per_member)};
  if (result.depth > expr::limits::levels_per_tree) {
    throw unsupported("a tree is deeper than the limit of {} levels, which Vespa's parsers set",
                      expr::limits::levels_per_tree)
        .with_hint("train the model with a maximum depth");
  }
  return result;
}

bool ForestBuilder::same(std::uint32_t first, std::uint32_t second) const {
  if (first == second) return true;
  row_.builder().budget().spend_cells(1);
  const Split& a = forest_.splits[first];
  const Split& b = forest_.splits[second];
  if (a.test != b.test || a.feature != b.feature || a.value != b.value) return false;
  if (a.test == Test::member && forest_.sets[a.set] != forest_.sets[b.set]) return false;
  return a.test == Test::leaf || (same(a.if_true, b.if_true) && same(a.if_false, b.if_false));
}

std::vector<double> ForestBuilder::members_of(const Ensemble::Fork& node) const {
  if (node.mode != Mode::member) return {node.threshold};
  const auto first = ensemble_.members.begin() + node.first;
  return {first, first + node.count};
}

expr::Id ForestBuilder::feature(std::uint32_t index) {
  const auto [entry, is_new] = features_.try_emplace(index);
  if (is_new) {
    expr::Graph& graph = row_.graph();
    const expr::ScopedLabel label(graph, fmt::format("feature_{}", index));
    entry->second = graph.function(graph.exact(place(row(row_, 0, index), {})));
  }
  return entry->second;
}

std::uint32_t ForestBuilder::slot(expr::Id feature) {
  return slots_.try_emplace(feature, static_cast<std::uint32_t>(slots_.size())).first->second;
}

}  // namespace onnx2expr::importer

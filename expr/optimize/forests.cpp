#include <algorithm>

#include <map>

#include "expr/forests/growing_forest.h"
#include "expr/optimize/pieces.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

/// Some trees of a forest, over just the features that they read.
Term forest_of(Term whole, const std::vector<std::uint32_t>& roots) {
  const Forest& all = whole->forest();
  GrowingForest some{
      {.splits = {}, .sets = all.sets, .roots = {}, .reads_floats = all.reads_floats}, {}};
  const auto copy = [&](const auto& self, std::uint32_t index) -> std::uint32_t {
    Forest::Split split = all.splits[index];
    if (split.test != Forest::Test::leaf) {
      split.feature = some.slot(whole->operands()[split.feature]);
      split.if_true = self(self, split.if_true);
      split.if_false = self(self, split.if_false);
    }
    return some.add(split);
  };
  for (const std::uint32_t root : roots) some.forest.roots.push_back(copy(copy, root));
  return whole.at(std::move(some).finish(whole.graph()));
}

std::optional<Term> split_forest(Term term, RewriteContext& /*context*/) {
  const auto is_earlier = [&](Id feature) {
    return occasion_of(term.at(feature)) != Occasion::hit;
  };
  if (occasion_of(term) != Occasion::hit || std::ranges::none_of(term->operands(), is_earlier))
    return std::nullopt;
  std::vector<Dependencies> reads;
  for (const Forest::Split& split : term->forest().splits) {
    Dependencies own;
    if (split.test != Forest::Test::leaf) {
      own = term.at(term->operands()[split.feature])->dependencies;
      own.add(reads[split.if_true]);
      own.add(reads[split.if_false]);
    }
    reads.push_back(own);
  }
  std::map<Occasion, std::vector<std::uint32_t>> groups;
  for (const std::uint32_t root : term->forest().roots)
    groups[occasion_of(reads[root])].push_back(root);
  if (groups.size() == 1) return std::nullopt;
  std::optional<Term> total;
  for (const auto& [occasion, roots] : groups) {
    const Term part = [&] {
      const ScopedLabel label(
          term.graph(),
          term.graph().current_label() + (occasion == Occasion::hit ? "" : suffix_for(occasion)));
      return forest_of(term, roots);
    }();
    total = total ? plus(*total, part) : part;
  }
  return total;
}

}  // namespace

Rules forest_rules() {
  return {{"forest split by side", Changes::nothing, {Op::forest}, split_forest}};
}

}  // namespace onnx2expr::expr

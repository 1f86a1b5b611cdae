#include <algorithm>
#include <array>
#include <map>

#include "expr/optimize/pieces.h"
#include "expr/optimize/rule.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

/// Some trees of a forest, over just the features that they read.
Term forest_of(Term whole, const std::vector<std::uint32_t>& roots) {
  const Forest& all = whole->forest();
  Forest some{.splits = {}, .sets = all.sets, .roots = {}};
  Ids features;
  std::map<std::uint32_t, std::uint32_t> slots;
  const auto copy = [&](const auto& self, std::uint32_t index) -> std::uint32_t {
    Forest::Split split = all.splits[index];
    if (split.test != Forest::Test::leaf) {
      const auto [slot, is_new] = slots.try_emplace(split.feature, features.size());
      if (is_new) features.push_back(whole->operands()[split.feature]);
      split.feature = slot->second;
      split.if_true = self(self, split.if_true);
      split.if_false = self(self, split.if_false);
    }
    some.splits.push_back(split);
    return static_cast<std::uint32_t>(some.splits.size() - 1);
  };
  for (const std::uint32_t root : roots) some.roots.push_back(copy(copy, root));
  return whole.at(whole.graph().forest(std::move(some), std::move(features)));
}

std::optional<Term> split_forest(Term term, Site& /*site*/) {
  const auto is_of_query = [&](Id feature) { return is_per_query(term.at(feature)); };
  if (is_per_query(term) || std::ranges::none_of(term->operands(), is_of_query))
    return std::nullopt;
  std::vector<bool> reads_document;
  for (const Forest::Split& split : term->forest().splits) {
    reads_document.push_back(split.test != Forest::Test::leaf &&
                             (!is_of_query(term->operands()[split.feature]) ||
                              reads_document[split.if_true] || reads_document[split.if_false]));
  }
  std::vector<std::uint32_t> of_document;
  std::vector<std::uint32_t> of_query;
  for (const std::uint32_t root : term->forest().roots)
    (reads_document[root] ? of_document : of_query).push_back(root);
  if (of_document.empty() || of_query.empty()) return std::nullopt;
  const Term rest = forest_of(term, of_document);
  const Term once = [&] {
    const ScopedLabel label(term.graph(), term.graph().current_label() + "_query");
    return forest_of(term, of_query);
  }();
  return plus(rest, once);
}

}  // namespace

Rules forest_rules() {
  return {{"forest split by side", Changes::nothing, {Op::forest}, split_forest}};
}

}  // namespace onnx2expr::expr

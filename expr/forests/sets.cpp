#include "expr/forests/sets.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "expr/forests/engines.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

constexpr std::size_t bits_per_word = 50;
constexpr std::size_t max_members_to_compare = 2;
// For more, the backend's hash table is as fast.
constexpr std::size_t max_codes_for_bits = 6 * bits_per_word;
constexpr std::size_t max_flags = 125'000;
constexpr double max_own_code = 0x1p24;

/// NaN comes last.
bool is_before(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

bool can_be_code(double member) {
  return std::isnan(member) ||
         (member >= 0 && member < max_own_code && member == std::floor(member));
}

}  // namespace

std::size_t SetTests::Coding::code_of(double member) const {
  if (!listed.empty()) return std::ranges::upper_bound(listed, member, is_before) - listed.begin();
  return std::isnan(member) ? size - 1 : static_cast<std::size_t>(member);
}

SetTests::SetTests(const Forest& forest, const Odds& odds, std::vector<Term> features)
    : graph_(features[0].graph()), forest_(forest), odds_(odds), features_(std::move(features)) {
  std::vector<bool> is_seen(forest.sets.size());
  for (const Forest::Split& split : forest.splits) {
    if (split.test != Forest::Test::member || is_seen[split.set]) continue;
    is_seen[split.set] = true;
    codings_[split.feature].sets.push_back(split.set);
  }
  for (Coding& coding : std::views::values(codings_)) {
    std::set<double, decltype(&is_before)> members(is_before);
    std::ranges::sort(coding.sets);
    for (const std::uint32_t set : coding.sets)
      members.insert(forest.sets[set].begin(), forest.sets[set].end());
    if (std::ranges::all_of(members, can_be_code)) {
      members.erase(NAN);
      coding.size = (members.empty() ? 0 : static_cast<std::size_t>(*members.rbegin()) + 1) + 2;
    } else {
      coding.listed.assign(members.begin(), members.end());
      coding.size = members.size() + 1;
    }
  }
}

bool SetTests::suit(Forest::Engine engine) const {
  return std::ranges::all_of(std::views::values(codings_), [&](const Coding& coding) {
    if (engine == Forest::Engine::fast_forest) return coding.size * coding.sets.size() <= max_flags;
    return engine == Forest::Engine::compiler ||
           std::ranges::all_of(coding.sets, [&](std::uint32_t set) {
             const std::size_t members = forest_.sets[set].size();
             return std::min(members, coding.size - members) <= max_members_for_interpreter;
           });
  });
}

Term SetTests::code(std::uint32_t feature, double factor) const {
  const Coding& coding = codings_.at(feature);
  const Term value = features_[feature];
  const ScopedLabel label(graph_, name_of_feature(value) + "_code");
  const Term a = value.argument();
  const auto is_nan = [](Term x) { return Term::call(Builtin::is_nan, {x}); };
  const auto scaled = [&](Term x) { return factor == 1 ? x : x * factor; };
  if (coding.listed.empty()) {
    const auto other = static_cast<double>(coding.size - 2);
    const Term is_code = (a >= 0 && a < other) && binary(Builtin::equal, a, floor(a));
    // Adding 0 takes the sign from a negative zero.
    const Term found = a.at(graph_.branch(is_code.id(), (a + 0).id(), (is_nan(a) + other).id()));
    return value.at(graph_.function(map(value, scaled(found)).id()));
  }
  const Type type(CellType::float64, {{"d0", std::ssize(coding.listed)}});
  const Id members = weights(graph_, type, Tensor{type, coding.listed}.to_cells(),
                             graph_.current_label() + "_members");
  const Term b = value.at(graph_.argument(1));
  const Term is_it =
      binary(Builtin::logical_or, binary(Builtin::equal, a, b), is_nan(a) && is_nan(b));
  const Term matches = value.at(graph_.join(members, value.id(), is_it.id()));
  const Term codes = value.at(graph_.generate(type, (value.at(graph_.variable("d0")) + 1).id()));
  return value.at(graph_.function(scaled(sum_over(matches * codes, type.names())).id()));
}

Ids SetTests::columns(std::uint32_t feature, const std::vector<double>& table,
                      std::string_view name) const {
  const Id position = code(feature).id();
  const ScopedLabel label(graph_, name_of_feature(features_[feature]) + std::string(name));
  const auto codes = static_cast<std::int64_t>(codings_.at(feature).size);
  const std::int64_t count = std::ssize(table) / codes;
  const Type type(CellType::float64, {{"d0", count}, {"d1", codes}});
  const Id cells =
      graph_.constant(type, Tensor{type, table}.to_cells(), graph_.current_label() + "s");
  Ids all;
  for (std::int64_t i = 0; i < count; ++i) {
    const Id column = graph_.number(static_cast<double>(i));
    all.push_back(graph_.peek(cells, type.names(), {column, position}));
  }
  return all;
}

SetTests::Rewritten SetTests::as_flag(const Forest::Split& split, GrowingForest& to) {
  // The commoner side gets the flag 0, which passes the test.
  const auto are_members_rare = [&](std::uint32_t set) {
    return odds_.of_passing({.test = Forest::Test::member, .set = set}) < 0.5;
  };
  Coding& coding = codings_.at(split.feature);
  if (coding.columns.empty()) {
    std::vector<double> table;
    for (const std::uint32_t set : coding.sets) {
      const double of_member = are_members_rare(set) ? 1 : 0;
      const std::size_t start = table.size();
      table.resize(start + coding.size, 1 - of_member);
      for (const double member : forest_.sets[set])
        table[start + coding.code_of(member)] = of_member;
    }
    coding.columns = columns(split.feature, table, "_flag");
  }
  const Id flag =
      coding.columns[std::ranges::lower_bound(coding.sets, split.set) - coding.sets.begin()];
  return {{.test = Forest::Test::less, .feature = to.slot(flag), .value = 0.5},
          are_members_rare(split.set)};
}

SetTests::Rewritten SetTests::as_bits(const Forest::Split& split, GrowingForest& to) {
  Coding& coding = codings_.at(split.feature);
  const std::size_t words = (coding.size + bits_per_word - 1) / bits_per_word;
  if (coding.columns.empty()) {
    std::vector<double> powers(words * coding.size);
    for (std::size_t code = 0; code < coding.size; ++code) {
      powers[(code / bits_per_word * coding.size) + code] =
          std::ldexp(0.5, -static_cast<int>(code % bits_per_word));
    }
    coding.columns = columns(split.feature, powers, "_bit");
  }
  std::vector<double> masks(words);
  for (const double member : forest_.sets[split.set]) {
    const std::size_t code = coding.code_of(member);
    double& mask = masks[code / bits_per_word];
    mask = std::max(mask, 0.5) + std::ldexp(1, static_cast<int>(code % bits_per_word));
  }
  // The words take neighbouring slots.
  for (const Id word : coding.columns) to.slot(word);
  return {{.test = Forest::Test::has_bit,
           .feature = to.slot(coding.columns[0]),
           .set = to.add(std::move(masks))}};
}

SetTests::Rewritten SetTests::as_list(const Forest::Split& split, double factor,
                                      GrowingForest& to) const {
  const Coding& coding = codings_.at(split.feature);
  std::set<std::size_t> codes;
  for (const double member : forest_.sets[split.set]) codes.insert(coding.code_of(member));
  const bool is_opposite = 2 * codes.size() > coding.size;
  for (std::size_t code = 0; is_opposite && code < coding.size; ++code) {
    if (codes.erase(code) == 0) codes.insert(code);
  }
  std::vector<double> members;
  for (const std::size_t code : codes) members.push_back(static_cast<double>(code) * factor);
  const Term tested = code(split.feature, factor);
  const ScopedLabel label(graph_, name_of_feature(features_[split.feature]) + "_category");
  // In the container, `in` is always false unless it tests a function of this form.
  return {{.test = Forest::Test::member,
           .feature = to.slot((0 + tested).id()),
           .set = to.add(std::move(members))},
          is_opposite};
}

Forest::Split SetTests::rewritten(Forest::Split split, bool uses_tables, GrowingForest& to) {
  const auto [entry, is_new] = done_.try_emplace(split.set);
  if (is_new) {
    if (to.forest.engine == Forest::Engine::fast_forest)
      entry->second = as_flag(split, to);
    else if (to.forest.engine == Forest::Engine::tree_interpreter || !uses_tables ||
             forest_.sets[split.set].size() <= max_members_to_compare)
      entry->second = as_list(split, 1, to);
    else if (codings_.at(split.feature).size <= max_codes_for_bits)
      entry->second = as_bits(split, to);
    else
      entry->second = as_list(split, Forest::scattering, to);
  }
  auto [test, is_opposite] = entry->second;
  test.if_true = is_opposite ? split.if_false : split.if_true;
  test.if_false = is_opposite ? split.if_true : split.if_false;
  return test;
}

}  // namespace onnx2expr::expr

#include "expr/ir/pattern.h"

#include <algorithm>
#include <ranges>

namespace onnx2expr::expr {
namespace {

bool any_kind(Term /*term*/) { return true; }

/// A node that `is_kind` accepts and `make` builds, over children like these.
template <typename IsKind, typename Make>
Pattern compound(Op op, const std::vector<Pattern>& children, IsKind is_kind, Make make,
                 bool commutes = false) {
  const auto build = [=](const Match& match) {
    Ids ids;
    ids.reserve(children.size());
    for (const Pattern& child : children) ids.push_back(child.build(match).id());
    return match.subject.at(make(match.subject.graph(), std::move(ids)));
  };
  const auto matches = [=](Term term, Match& match) {
    const std::size_t known = match.variables.size();
    const auto pair_up = [&](const auto& ids) {
      match.variables.resize(known);
      return std::ranges::equal(children, ids, [&](const Pattern& child, Id id) {
        return child.matches(term.at(id), match);
      });
    };
    return term->op == op && is_kind(term) &&
           (pair_up(term->children) || (commutes && pair_up(std::views::reverse(term->children))));
  };
  return Pattern(build, matches, op);
}

auto find_variable(const Match& match, std::string_view name) {
  return std::ranges::find(match.variables, name, &std::pair<std::string_view, Id>::first);
}

}  // namespace

Pattern::Pattern(Builder build, Matcher match, Op op)
    : parts_(
          std::make_shared<const std::pair<Builder, Matcher>>(std::move(build), std::move(match))),
      op_(op) {}

Pattern Pattern::variable(std::string_view name, bool (*accepts)(Term)) {
  const auto build = [=](const Match& match) {
    const auto position = find_variable(match, name) - match.variables.begin();
    return match.subject.at(match.variables.at(position).second);
  };
  return Pattern(build, [=](Term term, Match& match) {
    if (const auto known = find_variable(match, name); known != match.variables.end())
      return known->second == term.id();
    match.variables.emplace_back(name, term.id());
    return accepts == nullptr || accepts(term);
  });
}

Pattern Pattern::number(double value) {
  return compound(
      Op::number, {}, [=](Term term) { return term->number() == value; },
      [=](Graph& graph, const Ids&) { return graph.number(value); });
}

Pattern Pattern::argument() {
  return compound(
      Op::argument, {}, [](Term term) { return term->number() == 0; },
      [](Graph& graph, const Ids&) { return graph.argument(0); });
}

Pattern Pattern::call(Builtin builtin, const std::vector<Pattern>& operands) {
  return compound(
      Op::call, operands, [=](Term term) { return term->is_call(builtin); },
      [=](Graph& graph, Ids ids) { return graph.call(builtin, std::move(ids)); },
      builtin == Builtin::add || builtin == Builtin::multiply);
}

Pattern branch(const Pattern& condition, const Pattern& if_true, const Pattern& if_false) {
  return compound(
      Op::branch, {condition, if_true, if_false}, any_kind,
      [](Graph& graph, const Ids& ids) { return graph.branch(ids[0], ids[1], ids[2]); });
}

Pattern map(const Pattern& tensor, const Pattern& body) {
  return compound(Op::map, {tensor, body}, any_kind,
                  [](Graph& graph, const Ids& ids) { return graph.map(ids[0], ids[1]); });
}

Pattern reduce(const Pattern& tensor, Aggregator aggregator) {
  return compound(
      Op::reduce, {tensor},
      [=](Term term) { return term->is_reduce(aggregator) && term->names.empty(); },
      [=](Graph& graph, const Ids& ids) { return graph.reduce(ids[0], aggregator, {}); });
}

Pattern cell_count(const Pattern& tensor) {
  return lift([](Term term) { return term.type().size(); }, tensor);
}

Pattern has_floats(const Pattern& tensor) {
  return lift([](Term term) { return term.type().decayed().cell() == CellType::float32; }, tensor);
}

Pattern is_shared(const Pattern& value) {
  return Pattern([=](const Match& match) {
    return match.subject.number(match.walk.is_shared(value.build(match)) ? 1 : 0);
  });
}

}  // namespace onnx2expr::expr

#include "expr/syntax/forms.h"

#include <algorithm>
#include <cmath>

namespace onnx2expr::expr {
namespace {

constexpr double huge_but_finite = 1e300;
// Concatenations that share their operands may have very many.
constexpr std::size_t max_concatenations = 4096;

bool is_number(const Graph& graph, Id id) { return graph[id].op == Op::number; }

bool is_comparison(const Graph& graph, Id id) {
  while (graph[id].op == Op::either || graph[id].op == Op::exact) id = graph[id].operand();
  return graph[id].op == Op::call && is_relation(graph[id].builtin());
}

/// The operator that gives the same result with the operands exchanged, if there is one.
std::optional<Builtin> mirrored(Builtin builtin) {
  switch (builtin) {
    case Builtin::add:
    case Builtin::multiply:
    case Builtin::equal:
    case Builtin::not_equal: return builtin;
    case Builtin::less: return Builtin::greater;
    case Builtin::less_equal: return Builtin::greater_equal;
    case Builtin::greater: return Builtin::less;
    case Builtin::greater_equal: return Builtin::less_equal;
    default: return std::nullopt;
  }
}

std::optional<Id> portable_binary(Graph& graph, Builtin builtin, Id left, Id right) {
  if (builtin == Builtin::logical_and || builtin == Builtin::logical_or) return std::nullopt;
  // Outside a lambda, the container gives the second operand where the first is NaN.
  if (builtin == Builtin::max || builtin == Builtin::min) return std::nullopt;
  const bool both_scalar = graph.type(left).is_scalar() && graph.type(right).is_scalar();
  // The container throws, or exchanges the operands, when a scalar stands left of a tensor. It
  // holds features and reductions as tensors too.
  if (graph.type(left).is_scalar() && (!both_scalar || is_number(graph, left))) {
    const std::optional<Builtin> other = mirrored(builtin);
    if (!other) return std::nullopt;
    builtin = *other;
    std::swap(left, right);
  }
  const bool literal_right = is_number(graph, right);
  if (both_scalar && is_ordering(builtin) && !literal_right) return std::nullopt;
  // It also exchanges them when the left one is the result of a comparison.
  if (both_scalar && !literal_right && !mirrored(builtin) && is_comparison(graph, left)) {
    return std::nullopt;
  }
  // The backend rounds the number to the tensor's cell type, which a comparison would show.
  if (literal_right && is_relation(builtin) &&
      store_in(graph.type(left).cell(), graph[right].number()) != graph[right].number()) {
    return std::nullopt;
  }
  // Deployment replaces a product with zero by the scalar 0.
  if (builtin == Builtin::multiply && literal_right && graph[right].number() == 0) {
    return std::nullopt;
  }
  return graph.call(builtin, {left, right});
}

/// The body as a plain call, if it is one built-in applied to arguments and numbers.
std::optional<Id> without_lambda(Graph& graph, Id body, const Ids& operands) {
  const Node& node = graph[body];
  if (node.op == Op::argument && operands.size() == 1) return operands[0];
  if (node.op != Op::call || info(node.builtin()).notation == Notation::prefix) return std::nullopt;
  Ids actual;
  for (const Id child : node.children) {
    if (graph[child].op == Op::argument) {
      actual.push_back(operands.at(static_cast<std::size_t>(graph[child].number())));
    } else if (is_number(graph, child)) {
      actual.push_back(child);
    } else {
      return std::nullopt;
    }
  }
  const auto is_used = [&](Id operand) { return std::ranges::count(actual, operand) > 0; };
  if (!std::ranges::all_of(operands, is_used)) return std::nullopt;
  if (actual.size() == 1) return graph.call(node.builtin(), actual);
  // Deployment would fold two numbers, perhaps to an infinity, which it cannot print.
  if (is_number(graph, actual[0]) && is_number(graph, actual[1])) return std::nullopt;
  // A lambda reads its operand once, where `x * x` would need a function for `x`.
  if (actual[0] == actual[1] && operands.size() == 1) return std::nullopt;
  return portable_binary(graph, node.builtin(), actual[0], actual[1]);
}

}  // namespace

Id apply(Graph& graph, Id body, const Ids& operands) {
  if (const std::optional<Id> plain = without_lambda(graph, body, operands)) return *plain;
  return operands.size() == 1 ? graph.map(operands[0], body)
                              : graph.join(operands[0], operands[1], body);
}

Id apply(Graph& graph, Builtin builtin, const Ids& operands) {
  Ids arguments;
  for (int i = 0; i < std::ssize(operands); ++i) arguments.push_back(graph.argument(i));
  return apply(graph, graph.call(builtin, arguments), operands);
}

Term choice(Term condition, Term if_true, Term if_false) {
  Graph& graph = condition.graph();
  if (condition->op == Op::number) return condition->number() != 0 ? if_true : if_false;
  if (!if_true.type().is_scalar())
    return condition.at(graph.branch(condition.id(), if_true.id(), if_false.id()));
  // The container misreads some scalar ifs outside lambdas, and a lambda takes only two values.
  const Id a = graph.argument(0);
  const Id b = graph.argument(1);
  const auto pick = [&](Id x, Id y, Term value) {
    return apply_folding(condition.at(graph.branch(a, x, y)), {condition.id(), value.id()});
  };
  if (if_false->op == Op::number) return pick(b, if_false.id(), if_true);
  if (if_true->op == Op::number) return pick(if_true.id(), b, if_false);
  const Term first = pick(b, graph.number(0), if_true);
  return plus(first, pick(graph.number(0), b, if_false));
}

Term with_arguments(Term body, const Ids& arguments) {
  Graph& graph = body.graph();
  if (body->op == Op::argument)
    return body.at(arguments.at(static_cast<std::size_t>(body->number())));
  Ids children;
  for (const Id child : body->children)
    children.push_back(with_arguments(body.at(child), arguments).id());
  const Term term = body.at(graph.with_children(body.id(), std::move(children)));
  if (term->op == Op::branch && is_number(graph, term->condition()))
    return term.at(graph[term->condition()].number() != 0 ? term->if_true() : term->if_false());
  if (term->op == Op::member && term.operand()->op == Op::number) {
    const auto is_it = [&](Id id) { return graph[id].number() == term.operand()->number(); };
    return term.number(std::ranges::any_of(term->members(), is_it) ? 1 : 0);
  }
  if (term->op != Op::call) return term;
  if (term.left()->op == Op::number && term.right()->op == Op::number)
    return term.number(info(term->builtin()).apply(term.left()->number(), term.right()->number()));
  const bool scales = term->is_call(Builtin::multiply) || term->is_call(Builtin::divide);
  const bool shifts = term->is_call(Builtin::add) || term->is_call(Builtin::subtract);
  const auto is_neutral = [&](Term x) {
    return (scales || shifts) && x->op == Op::number && x->number() == (scales ? 1 : 0);
  };
  if (is_neutral(term.right())) return term.left();
  return is_neutral(term.left()) && mirrored(term->builtin()) ? term.right() : term;
}

Term apply_folding(Term body, const Ids& operands) {
  Graph& graph = body.graph();
  Ids arguments;
  Ids computed;
  for (const Id operand : operands) {
    arguments.push_back(
        is_number(graph, operand) ? operand : graph.argument(static_cast<int>(computed.size())));
    if (!is_number(graph, operand)) computed.push_back(operand);
  }
  const Term folded = with_arguments(body, arguments);
  return computed.empty() ? folded : body.at(apply(graph, folded.id(), computed));
}

Term formula_of(Term cellwise) {
  if (cellwise->op != Op::call) return cellwise.body();
  Graph& graph = cellwise.graph();
  Ids arguments = {graph.argument(0), graph.argument(1)};
  arguments.resize(cellwise->children.size());
  return cellwise.at(graph.call(cellwise->builtin(), arguments));
}

Term finite_or(Term fast, Term plain) {
  const Term is_finite = expr::fabs(sum_over(fast, fast.type().names())) < huge_but_finite;
  return fast.at(fast.graph().branch(is_finite.id(), fast.id(), plain.id()));
}

bool has_fallback(const Graph& graph, const Node& node) {
  if (node.op != Op::branch || !graph[node.condition()].is_call(Builtin::less)) return false;
  const Id bound = graph[node.condition()].right();
  return is_number(graph, bound) &&
         (graph[bound].number() == huge_but_finite || graph[bound].number() == largest_sure_score);
}

Id rename_to(Graph& graph, Id tensor, const Names& names) {
  Names wanted = names;
  if (const Node& inner = graph[tensor]; inner.op == Op::rename) {
    const Names current = inner.type->names();
    tensor = inner.operand();
    wanted = graph.type(tensor).names();
    for (std::string& name : wanted) {
      name = names[std::ranges::find(current, inner.new_name(name)) - current.begin()];
    }
  }
  const Names old_names = graph.type(tensor).names();
  Names from;
  Names to;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (old_names[i] == wanted[i]) continue;
    from.push_back(old_names[i]);
    to.push_back(wanted[i]);
  }
  return from.empty() ? tensor : graph.rename(tensor, from, to);
}

Id cast_cells(Graph& graph, Id value, CellType cell) {
  if (graph.type(value).is_scalar() || graph.type(value).cell() == cell) return value;
  const Node& node = graph[value];
  const bool was_widened = node.op == Op::cell_cast && node.type->cell() == CellType::float64;
  if (was_widened && graph.type(node.operand()).cell() == cell) return node.operand();
  return graph.cell_cast(value, cell);
}

Id round_to_float(Graph& graph, Id scalar) {
  const Type one_cell(CellType::float32, {{scratch_dimension, 1}});
  return graph.reduce(graph.literal(one_cell, {scalar}), Aggregator::sum, {});
}

std::optional<Term> before_rounding(Term rounded) {
  if (!rounded->is_reduce(Aggregator::sum) || !rounded.type().is_scalar()) return std::nullopt;
  const Term cells = rounded.operand();
  if (cells->op != Op::literal || cells.type().size() != 1 ||
      cells.type().cell() != CellType::float32)
    return std::nullopt;
  return cells.operand();
}

Id repeat(Graph& graph, Id value, const Type& extra) {
  if (extra.is_scalar()) return value;
  if (is_number(graph, value)) return graph.generate(extra, value);
  if (graph.type(value).is_scalar() && extra.size() == 1) return graph.literal(extra, {value});
  return apply(graph, Builtin::multiply, {value, graph.generate(extra, graph.number(1))});
}

Id reduce_over(Graph& graph, Id tensor, Aggregator aggregator, Names dimensions) {
  if (dimensions.empty()) return tensor;
  std::ranges::sort(dimensions);
  if (dimensions == graph.type(tensor).names()) dimensions.clear();
  return graph.reduce(tensor, aggregator, std::move(dimensions));
}

Id concat_all(Graph& graph, std::span<const Id> pieces, const std::string& dimension) {
  if (pieces.size() == 1) return pieces[0];
  const std::size_t half = (pieces.size() + 1) / 2;
  const Id left = concat_all(graph, pieces.first(half), dimension);
  return graph.concat(left, concat_all(graph, pieces.subspan(half), dimension), dimension);
}

Term concat_all(const std::vector<Term>& pieces, const std::string& dimension) {
  Ids ids(pieces.size());
  std::ranges::transform(pieces, ids.begin(), &Term::id);
  return pieces[0].at(concat_all(pieces[0].graph(), ids, dimension));
}

std::vector<Term> pieces_of(Term term, const std::string& dimension, bool (*enters)(Term)) {
  std::vector<Term> pieces;
  std::vector<Term> pending = {term};
  for (std::size_t entered = 0; !pending.empty();) {
    const Term next = pending.back();
    pending.pop_back();
    if (next->op == Op::concat && next->names[0] == dimension &&
        (enters == nullptr || enters(next)) && ++entered < max_concatenations)
      pending.insert(pending.end(), {next.right(), next.left()});
    else
      pieces.push_back(next);
  }
  return pieces;
}

Id cell_at(Graph& graph, Id tensor, std::int64_t offset) {
  const Node& node = graph[tensor];
  if (node.type->is_scalar()) return tensor;
  if (node.op == Op::literal) {
    const Id cell = node.operands()[offset];
    if (node.type->cell() == CellType::float64 || graph[cell].op == Op::either) return cell;
    if (is_number(graph, cell)) {
      return graph.number(store_in(node.type->cell(), graph[cell].number()));
    }
    return graph.either(cell, round_to_float(graph, cell));
  }
  Ids indices;
  for (const Dimension& dimension : node.type->dimensions()) {
    const std::int64_t index = offset / node.type->stride(dimension.name) % dimension.size;
    indices.push_back(graph.number(static_cast<double>(index)));
  }
  return graph.peek(tensor, node.type->names(), indices);
}

Id weights(Graph& graph, const Type& type, Cells cells, const std::string& label) {
  if (type.is_scalar()) return graph.number(cells[0]);
  const bool finite = cells.visit([](auto all) {
    return std::ranges::all_of(all, [](auto cell) { return std::isfinite(cell); });
  });
  if (finite) return graph.constant(type, std::move(cells), label);
  Ids numbers;
  for (std::size_t i = 0; i < cells.size(); ++i) numbers.push_back(graph.number(cells[i]));
  return graph.literal(type, std::move(numbers));
}

}  // namespace onnx2expr::expr

#include <algorithm>

#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

double real(std::int64_t number) { return static_cast<double>(number); }

Term index_sum(Term a, Term b) {
  if (a->op == Op::number && b->op == Op::number) return a.number(a->number() + b->number());
  if (a == a.number(0)) return b;
  return b == b.number(0) ? a : a + b;
}

/// `floor(variable / divisor)`, modulo its count of values unless it is the leading digit.
struct Digit {
  Term variable;
  std::int64_t divisor = 1;
  bool is_leading = true;

  Term value(std::int64_t count) const {
    const Term quotient = divisor == 1 ? variable : expr::floor(variable / real(divisor));
    return is_leading ? quotient : binary(Builtin::modulo, quotient, real(count));
  }
};

/// A stretch of a table in which the entries are evenly spaced.
struct Run {
  std::int64_t start;
  std::int64_t first;
  std::int64_t step;
};

std::vector<Run> runs_of(const Positions& table) {
  std::vector<Run> runs;
  for (std::int64_t i = 0; i < std::ssize(table);) {
    const Run run{i, table[i], i + 1 < std::ssize(table) ? table[i + 1] - table[i] : 0};
    while (i < std::ssize(table) && table[i] == run.first + ((i - run.start) * run.step)) ++i;
    runs.push_back(run);
  }
  return runs;
}

Term piecewise(std::span<const Run> runs, Term index) {
  if (runs.size() == 1) {
    const auto [start, first, step] = runs[0];
    if (step == 0) return index.number(real(first));
    return index_sum(step == 1 ? index : index * real(step),
                     index.number(real(first - (start * step))));
  }
  const std::size_t half = runs.size() / 2;
  const Term low = piecewise(runs.first(half), index);
  const Term high = piecewise(runs.subspan(half), index);
  return index.at(index.graph().branch((index < real(runs[half].start)).id(), low.id(), high.id()));
}

/// A formula for `table[digit]`: by place value where the table repeats, and otherwise by cases.
Term formula(const Positions& table, const Digit& digit) {
  const std::int64_t count = std::ssize(table);
  const std::vector<Run> runs = runs_of(table);
  if (runs.size() == 1) return piecewise(runs, digit.value(count));
  // The first even stretch is nearly always the period.
  for (std::int64_t period = runs[1].start; period <= count / 2; ++period) {
    const auto parts = count % period == 0 ? factor(table, period) : std::nullopt;
    if (!parts) continue;
    const Term high =
        formula(parts->first, {digit.variable, digit.divisor * period, digit.is_leading});
    return index_sum(high, formula(parts->second, {digit.variable, digit.divisor, false}));
  }
  return piecewise(runs, digit.value(count));
}

}  // namespace

Term View::generator() const {
  Graph& graph = source.graph();
  const auto total = [&](const std::map<std::string, Positions>& tables, std::int64_t start) {
    Term sum = source.number(0);
    for (const auto& [axis, table] : tables)
      sum = index_sum(sum, formula(table, {source.at(graph.variable(axis))}));
    return index_sum(sum, source.number(real(start)));
  };
  const std::optional<Indices> apart = indices();
  Ids address;
  for (const auto& [name, extent] : source.type().dimensions()) {
    const Term index =
        apart ? total(apart->at(name).steps, apart->at(name).start)
              : Digit{total(axes, base), source.type().stride(name), address.empty()}.value(extent);
    address.push_back(index.id());
  }
  return source.at(graph.generate(type(), graph.peek(source.id(), source.type().names(), address)));
}

}  // namespace onnx2expr::expr

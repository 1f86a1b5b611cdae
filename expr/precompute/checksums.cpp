#include "expr/precompute/checksums.h"

#include <algorithm>
#include <cmath>

#include "expr/precompute/packing.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

using Scale = Witness::Scale;

Term either(Term condition, Term if_true, Term if_false) {
  return condition.at(condition.graph().branch(condition.id(), if_true.id(), if_false.id()));
}

/// Of size 1 to 1,000, whatever the size of `a`. The numbers only have to be unlike any other.
Term spread_evenly(Term a, Scale scale) {
  Term digits = Term::call(Builtin::log, {fabs(a)}) + ((a < 0) * 0.7310585786);
  if (scale == Scale::wide) digits = digits + binary(Builtin::fmod, fabs(a), 0.9159655942);
  return either(Term::call(Builtin::is_nan, {a}), a.number(0.3739558136),
                either(binary(Builtin::equal, a, 0), a.number(-0.6601618158), digits));
}

Term total_of(const std::vector<Term>& tensors) {
  std::optional<Term> total;
  for (const Term each : tensors) {
    const Term sum = sum_over(each, each.type().names());
    total = total ? plus(*total, sum) : sum;
  }
  return total.value();
}

}  // namespace

Checksums::Checksums(const std::vector<Witness>& witnesses, std::uint64_t version)
    : random_(version) {
  std::map<std::pair<Scale, bool>, Ids> scalars;
  for (const Witness& witness : witnesses) {
    if (witness.cells.type().is_scalar())
      scalars[{witness.scale, witness.is_loose}].push_back(witness.cells.id());
    else
      add(witness);
  }
  for (const auto& [key, row] : scalars) {
    const Term any = witnesses[0].cells;
    const Type type = stored_type(std::ssize(row)).with_cell(CellType::float64);
    add({any.at(any.graph().literal(type, row)), key.first, key.second});
  }
  for (auto& [kind, sum] : sums_) sum.mark = random_weight() / precision_of(kind) / 4;
}

/// Of either sign, and of size 1 to 2.
double Checksums::random_weight() {
  constexpr int digits = 40;
  const std::uint64_t bits = random_();
  const double size = 1 + std::ldexp(static_cast<double>(bits >> (64U - digits)), -digits);
  return bits % 2 == 0 ? size : -size;
}

/// Of the sum of the products' sizes: 16 roundings of a double, or 32 of a float.
double Checksums::precision_of(Kind kind) { return kind == Kind::loose ? 0x1p-19 : 0x1p-49; }

void Checksums::add(const Witness& witness) {
  Graph& graph = witness.cells.graph();
  Term cells = witness.cells.at(cast_cells(graph, witness.cells.id(), CellType::float64));
  if (witness.scale != Scale::linear)
    cells = map(cells, spread_evenly(cells.argument(), witness.scale));
  std::vector<double> factors(static_cast<std::size_t>(cells.type().size()));
  std::ranges::generate(factors, [&] { return random_weight(); });
  const Kind kind = witness.is_loose                 ? Kind::loose
                    : witness.scale == Scale::linear ? Kind::linear
                                                     : Kind::logarithmic;
  sums_[kind].products.push_back(
      cells * cells.at(graph.constant(cells.type(), Cells(std::move(factors)), "checksum")));
}

std::vector<Term> Checksums::stored() const {
  std::vector<Term> parts;
  for (const auto& [kind, sum] : sums_) {
    std::vector<Term> sizes;
    for (const Term product : sum.products) sizes.push_back(fabs(product));
    const Term bound = (total_of(sizes) + 1) * precision_of(kind);
    const Term tolerance = bound.at(bound.graph().literal(stored_type(1), {bound.id()}));
    const Term marked = sum_over(tolerance, tolerance.type().names()) * sum.mark;
    parts.insert(parts.end(), {packed(total_of(sum.products) - marked), tolerance});
  }
  return parts;
}

Term Checksums::agree_with(Term field) const {
  Graph& graph = field.graph();
  const Term is_within = fabs(field.argument()) < field.at(graph.argument(1));
  const Type type = stored_type(cells_each);
  std::optional<Term> all;
  std::int64_t offset = 0;
  for (const auto& [kind, sum] : sums_) {
    const Term factors = field.at(graph.constant(
        type.with_cell(CellType::float64), Cells(std::vector{1.0, 1.0, 1.0, sum.mark}), "version"));
    const Term expected = total_of({unpacked(field, offset, type) * factors});
    const Id difference =
        apply(graph, Builtin::subtract, {total_of(sum.products).id(), expected.id()});
    const Id tolerance = cell_at(graph, field.id(), offset + tolerance_cell);
    const Term agrees = field.at(apply(graph, is_within.id(), {difference, tolerance}));
    all = all ? times(*all, agrees) : agrees;
    offset += cells_each;
  }
  return all.value();
}

}  // namespace onnx2expr::expr

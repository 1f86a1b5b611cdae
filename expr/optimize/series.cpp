#include "expr/optimize/series.h"

#include <cmath>

#include "expr/optimize/affine.h"
#include "expr/optimize/rule.h"

// The backend calls exp and erf for each cell, but has vector instructions for arithmetic. A high
// power of a polynomial falls to 0 by itself, and so needs no bounds on its argument.
namespace onnx2expr::expr {
namespace {

// They pay from fewer cells on, but are hard to read.
constexpr std::int64_t min_cells_for_series = 256;

bool is_large(Term t) {
  return t.type().cell() == CellType::float32 && t.type().is_dense() &&
         t.type().size() >= min_cells_for_series;
}

/// `1 / p(x * scale) ^ (base ^ times)`, for a base of 2 or 3.
Term inverse_power(Term x, double scale, std::vector<double> p, int base, int times) {
  for (std::size_t i = 0; i < p.size(); ++i) p[i] *= std::pow(scale, p.size() - 1 - i);
  const Term a = x.argument();
  Term power = polynomial(x, p);
  while (times-- > 0) power = map(power, base == 2 ? a * a : a * a * a);
  return map(power, 1 / a);
}

std::optional<Term> exponent_below_zero(Term term, RewriteContext& context) {
  const bool fits =
      term->is_call(Builtin::exp) && is_large(term) && context.range(term.operand()).high <= 0;
  return fits ? std::optional(term.operand()) : std::nullopt;
}

/// A minimax fit, which is within 1.5e-6 in float.
std::optional<Term> exp_in_float(Term term, RewriteContext& context) {
  const std::optional<Term> x = exponent_below_zero(term, context);
  if (!x) return std::nullopt;
  return inverse_power(*x, -1, {7.29524233e-07, 4.03714452e-05, 0.00195349206, 0.0624998885, 1}, 2,
                       4);
}

/// Taylor's polynomial, which leaves a relative error of 4e-6 where a float ends, and less before.
std::optional<Term> exp_in_double(Term term, RewriteContext& context) {
  const std::optional<Term> x = exponent_below_zero(term, context);
  if (!x) return std::nullopt;
  Graph& graph = term.graph();
  const Term wide = term.at(cast_cells(graph, x->id(), CellType::float64));
  const Term power = inverse_power(wide, -1.0 / 2187, {1.0 / 24, 1.0 / 6, 0.5, 1, 1}, 3, 7);
  return term.at(cast_cells(graph, power.id(), CellType::float32));
}

/// `factor * tanh(t * scale)`, by a minimax fit that is within 6e-7 in float.
Term rational_tanh(Term t, double scale, double factor) {
  constexpr double saturation = 8;
  std::vector<double> above = {1.52303641e-08, 2.18946239e-05, 0.00357159573, 0.13444496,
                               0.999999994};
  std::vector<double> below = {8.52242487e-07, 0.000341128825, 0.0261644342, 0.467778234, 1};
  for (std::size_t i = 0; i < above.size(); ++i) {
    const double power = std::pow(scale * scale, above.size() - 1 - i);
    above[i] *= power * scale * factor;
    below[i] *= power;
  }
  const Term x = bounded<Aggregator::min>(
      bounded<Aggregator::max>(t, t.number(-saturation / scale)), t.number(saturation / scale));
  return polynomial(x * x, above) * x / polynomial(x * x, below);
}

std::optional<Term> tanh_series(Term term, RewriteContext& /*context*/) {
  if (!is_large(term) || !has_outer_room(term)) return std::nullopt;
  if (term->is_call(Builtin::sigmoid)) return rational_tanh(term.operand(), 0.5, 0.5) + 0.5;
  return term->is_call(Builtin::tanh) ? std::optional(rational_tanh(term.operand(), 1, 1))
                                      : std::nullopt;
}

/// `x * factor`
struct Multiple {
  explicit Multiple(Term term) : x(term) {
    const std::optional<ConstantStep> step = ConstantStep::of(term);
    if (!step || step->shifts() || step->constant->op != Op::number) return;
    x = step->base;
    factor = info(step->builtin).apply(1, step->constant->number());
  }

  Term x;
  double factor = 1;
};

/// `x * (erf(k * x) + 1)` is `x + |x| * erf(k * |x|)`, with constant factors wherever exporters put
/// them. The minimax fit of `1 - erf` leaves GELU within 6e-7 in float.
std::optional<Term> gelu_series(Term term, RewriteContext& /*context*/) {
  if (!term->is_call(Builtin::multiply) || !is_large(term) || !has_outer_room(term))
    return std::nullopt;
  for (const auto& [left, right] :
       {std::pair(term.left(), term.right()), std::pair(term.right(), term.left())}) {
    const Multiple gate(right);
    const std::optional<ConstantStep> sum = ConstantStep::of(gate.x);
    if (!sum || sum->builtin != Builtin::add || sum->constant != term.number(1) ||
        !sum->base->is_call(Builtin::erf))
      continue;
    const auto [x, k] = Multiple(sum->base.operand());
    // Outside these, the coefficients would leave a float's range.
    if (!(k > 1e-3 && k < 1e3) || (left != x && Multiple(left).x != x)) continue;
    const Term size = larger_multiple(x, x.number(1), x.number(-1));
    const Term tail = inverse_power(
        size, k, {0.000153876414, -0.000322494059, 0.00483590629, 0.0244452131, 0.0417922591, 1}, 3,
        3);
    const Term twice = x - (tail - 1) * size;
    const double factor = gate.factor * (left == x ? 1 : Multiple(left).factor);
    return factor == 1 ? twice : times(twice, x.number(factor));
  }
  return std::nullopt;
}

}  // namespace

Rules series_rules() {
  return {{"GELU as vector arithmetic", Changes::rounding, {Op::call}, gelu_series},
          {"exp as vector arithmetic", Changes::small_values, {Op::call}, exp_in_float},
          {"exp as vector arithmetic in double", Changes::rounding, {Op::call}, exp_in_double},
          {"tanh and sigmoid as rational functions",
           Changes::small_values_and_nan,
           {Op::call},
           tanh_series}};
}

}  // namespace onnx2expr::expr

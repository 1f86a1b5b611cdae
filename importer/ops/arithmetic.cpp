#include <numbers>

#include "importer/ops/common.h"

namespace onnx2expr::importer {
namespace {

// Below this size, asinh(a) and atanh(a) are a to the last digit of a double, and their formulas
// are not.
constexpr double tiny = 1e-6;
// Above this size, the 1 in a * a + 1 is lost, and the square may overflow.
constexpr double huge = 1e8;

Scalar sign(const Scalar& a) { return select(a > 0, 1, select(a < 0, -1, a)); }

Scalar asinh(const Scalar& a) {
  const Scalar size =
      select(fabs(a) > huge, log(fabs(a)) + std::numbers::ln2, log(fabs(a) + sqrt((a * a) + 1)));
  return select(fabs(a) < tiny, a, select(a < 0, -1, 1) * size);
}

Scalar acosh(const Scalar& a) {
  return select(a > huge, log(a) + std::numbers::ln2, log(a + (sqrt(a - 1) * sqrt(a + 1))));
}

Scalar atanh(const Scalar& a) { return select(fabs(a) < tiny, a, log((a + 1) / (1 - a)) * 0.5); }

Value power(const Value& x, const Value& y) {
  if (const auto exponent = y.splat(); exponent && exponent->number() == 2) {
    return broadcast_to(square(x), broadcast(x.shape(), y.shape()));
  }
  if (is_float(x.dtype())) return join(x, y, x.dtype(), [](auto a, auto b) { return pow(a, b); });
  return wrapped(join(x, exact(y), x.dtype(), [](auto a, auto b) { return truncate(pow(a, b)); }));
}

Value modulo(Node& n) {
  const Value x = exact(n.input(0));
  return join(x, exact(n.input(1)), x.dtype(),
              n.flag("fmod") ? BinaryFormula(std::modulus()) : floor_mod);
}

/// A function of real numbers, which old opsets also allow on integers.
Value real_function(const Value& x, Builtin builtin) {
  if (is_float(x.dtype())) return map(x, builtin);
  return cast(map(cast(x, DType::float64), builtin), x.dtype());
}

/// Exporters clip a size between equal bounds, which the ranges of integers show.
template <bool is_maximum>
Value extreme_of(const Value& x, const Value& y) {
  Value result = is_maximum ? maximum(x, y) : minimum(x, y);
  if (!is_integer(x.dtype()) || result.is_constant() || result.size() != 1) return result;
  const auto pick = [](double a, double b) { return is_maximum ? std::max(a, b) : std::min(a, b); };
  const expr::Range first = x.builder().range_of(x);
  const expr::Range second = x.builder().range_of(y);
  const expr::Range range{pick(first.low, second.low), pick(first.high, second.high)};
  if (range.low == range.high && range.magnitude() < largest_exact)
    return x.builder().filled(result.shape(), range.low, result.dtype());
  return x.builder().bounded(result, range);
}

}  // namespace

Value second_operand(const Node& n) {
  const Value& y = n.input(1);
  if (!n.flag("broadcast") || !n.has("axis")) return y;
  const std::int64_t rank = n.input(0).rank();
  const std::int64_t trailing = rank - normalize_axis(n.integer("axis"), rank) - y.rank();
  return unsqueeze(y, axes_between(y.rank(), y.rank() + trailing));
}

void add_arithmetic(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.cellwise("Add", 1, [](Node& n) { return n.input(0) + second_operand(n); });
  ops.cellwise("Sub", 1, [](Node& n) { return n.input(0) - second_operand(n); });
  ops.cellwise("Mul", 1, [](Node& n) { return n.input(0) * second_operand(n); });
  ops.cellwise("Div", 1, [](Node& n) { return n.input(0) / second_operand(n); });
  ops.cellwise("Pow", 1, [](Node& n) { return power(n.input(0), second_operand(n)); });
  ops.cellwise("Mod", 10, modulo);
  ops.cellwise("Neg", 1, [](Node& n) { return n.input(0) * -1; });
  ops.cellwise("Abs", 1, [](Node& n) { return wrapped(map(n.input(0), Builtin::fabs)); });
  ops.cellwise("Reciprocal", 1, [](Node& n) { return reciprocal(n.input(0)); });

  ops.cellwise("Sum", 1, [](Node& n) { return combine_all(n.inputs(), operator+); });
  ops.cellwise("Max", 1, [](Node& n) { return combine_all(n.inputs(), extreme_of<true>); });
  ops.cellwise("Min", 1, [](Node& n) { return combine_all(n.inputs(), extreme_of<false>); });
  ops.cellwise("Mean", 1, [](Node& n) {
    return combine_all(n.inputs(), operator+) / static_cast<double>(n.input_count());
  });

  ops.cellwise("Floor", 1, [](Node& n) { return map(exact(n.input(0)), Builtin::floor); });
  ops.cellwise("Ceil", 1, [](Node& n) { return map(exact(n.input(0)), Builtin::ceil); });
  ops.cellwise("Round", 11, [](Node& n) { return map(exact(n.input(0)), round_half_to_even); });
  ops.cellwise("Sign", 9, [](Node& n) { return map(exact(n.input(0)), sign); });

  using enum Builtin;
  for (const auto& [name, builtin] :
       std::initializer_list<std::pair<const char*, Builtin>>{{"Exp", exp},
                                                              {"Log", log},
                                                              {"Sqrt", sqrt},
                                                              {"Erf", erf},
                                                              {"Sin", sin},
                                                              {"Cos", cos},
                                                              {"Tan", tan},
                                                              {"Asin", asin},
                                                              {"Acos", acos},
                                                              {"Atan", atan},
                                                              {"Sinh", sinh},
                                                              {"Cosh", cosh}}) {
    ops.cellwise(name, 1, [builtin](Node& n) { return real_function(n.input(0), builtin); });
  }
  ops.cellwise("Asinh", 9, [](Node& n) { return map(n.input(0), asinh); });
  ops.cellwise("Acosh", 9, [](Node& n) { return map(n.input(0), acosh); });
  ops.cellwise("Atanh", 9, [](Node& n) { return map(n.input(0), atanh); });
}

}  // namespace onnx2expr::importer

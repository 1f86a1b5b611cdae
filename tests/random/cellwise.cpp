#include <cmath>

#include "tests/random/steps.h"

namespace onnx2expr::test::random {
namespace {

void unary(Draft& d, const Known& x) {
  d.add(d.pick({"Relu", "Relu", "Relu", "Neg", "Abs", "Identity", "Dropout", "Not",
                "LeakyRelu <alpha = 0.25>", "BitwiseNot"}),
        {x});
}

void smooth(Draft& d, const Known& x) {
  // ONNX Runtime's approximations of these do not all keep NaN and infinity.
  if (!x.is_finite() || !is_float(x.dtype())) return;
  d.add(d.pick({"Sigmoid",
                "Sigmoid",
                "Tanh",
                "Tanh",
                "Erf",
                "Softplus",
                "Elu",
                "Elu <alpha = 0.5>",
                "Selu",
                "Celu <alpha = 2.0>",
                "Gelu",
                R"(Gelu <approximate = "tanh">)",
                "com.microsoft.FastGelu",
                "com.microsoft.QuickGelu",
                "Softsign",
                "HardSigmoid",
                "HardSwish",
                "Mish",
                "Atan",
                "Asinh",
                "Sin",
                "Cos"}),
        {x}, Effect::approximates);
}

/// Functions that magnify an error, or that end somewhere.
void steep(Draft& d, const Known& x) {
  // A single cell is a double in Vespa, and would not overflow.
  const bool is_large =
      x.any([](double cell) { return std::isfinite(cell) && std::fabs(cell) > 80; });
  if (x.is_exact() && is_float(x.dtype()) && !is_large && d.chance(0.6)) {
    d.add(d.pick({"Log", "Exp", "Tan", "Asin", "Acos", "Sinh", "Cosh", "Acosh", "Atanh"}), {x},
          Effect::approximates);
  } else if (x.is_clear_of_zero()) {
    d.add(d.pick({"Sqrt", "Reciprocal"}), {x}, x.is_exact() ? Effect::sums : Effect::approximates);
  }
}

void step(Draft& d, const Known& x) {
  if (x.suits_a_step()) {
    d.add(d.pick({"Floor", "Ceil", "Round", "Sign", "IsNaN", "IsInf", "IsInf <detect_negative = 0>",
                  "ThresholdedRelu <alpha = 0.3>", "Shrink <lambd = 0.5, bias = 1.0>"}),
          {x});
  }
}

void arithmetic(Draft& d, const Known& x) {
  const Known y = d.partner(x);
  // A value that is zero in one engine and tiny in another would make a difference to infinity.
  if (!(x.is_exact() && y.is_exact()) && !(x.is_finite() && y.is_finite())) return;
  if (d.chance(0.1)) {
    d.add(d.pick({"Sum", "Mean"}), {x, y, x}, Effect::sums);
  } else {
    d.add(d.pick({"Add", "Add", "Sub", "Mul", "Mul"}), d.chance(0.7) ? Knowns{x, y} : Knowns{y, x});
  }
}

void division(Draft& d, const Known& x) {
  const Known y = d.partner(x);
  if (!y.is_clear_of_zero()) return;
  const bool may_jump = x.suits_a_step() && y.suits_a_step() && d.chance(0.5);
  d.add(!may_jump                              ? "Div"
        : is_float(x.dtype()) || d.chance(0.5) ? "Mod <fmod = 1>"
                                               : "Mod",
        {x, y});
}

void power(Draft& d, const Known& x) {
  if (!x.is_exact() || !x.is_finite()) return;
  const bool is_whole = !is_float(x.dtype()) || !x.is_clear_of_zero() || d.chance(0.5);
  const double exponent =
      is_whole ? static_cast<double>(d.below(4)) : d.pick<double>({0.5, -1, -1.5});
  d.add("Pow", {x, d.number(is_whole && d.chance(0.3) ? DType::int64 : x.dtype(), exponent, 0.7)},
        Effect::approximates);
}

void selection(Draft& d, const Known& x) {
  const Known y = d.partner(x);
  if (d.chance(0.45)) {
    const Known earlier = d.pick(d.pool);
    d.add("Where",
          {earlier.dtype() == DType::boolean ? earlier
                                             : d.fresh(DType::boolean, d.like(x.shape()), 0.3),
           x, y});
  } else if (d.chance(0.7)) {
    d.add(d.pick({"Max", "Min"}), d.chance(0.7) ? Knowns{x, y} : Knowns{y, x, y});
  } else if (x.is_finite() && y.is_finite() && importer::cell_count(y.shape()) <= x.value.size() &&
             y.rank() <= x.rank()) {
    d.add("PRelu", {x, y});
  }
}

void clip(Draft& d, const Known& x) {
  // With no bound, ONNX clips infinity to the largest number in some opsets only.
  if (x.has_infinity()) return;
  if (d.opset < 11) {
    d.add(d.pick({"Clip <min = -0.5, max = 1.0>", "Clip <min = 0.0>"}), {x});
    return;
  }
  const auto bound = [&] {
    return d.maybe(d.number(x.dtype(), static_cast<double>(d.below(3)), 0.7));
  };
  d.add("Clip", {x, bound(), bound()});
}

void comparison(Draft& d, const Known& x) {
  const Known y = d.partner(x);
  if (!x.suits_a_step() || !y.suits_a_step()) return;
  d.add(x.dtype() == DType::boolean
            ? d.pick({"And", "Or", "Xor", "Equal"})
            : d.pick({"Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"}),
        d.chance(0.7) ? Knowns{x, y} : Knowns{y, x});
}

void bitwise(Draft& d, const Known& x) {
  if (!importer::is_integer(x.dtype())) return;
  if (d.chance(0.6)) {
    d.add(d.pick({"BitwiseAnd", "BitwiseOr", "BitwiseXor"}), {x, d.partner(x)});
  } else {
    d.add(fmt::format(R"(BitShift <direction = "{}">)", d.pick({"LEFT", "RIGHT"})),
          {x, d.weights(x.dtype(), d.like(x.shape()))});
  }
}

/// A product that overflows 32 bits, or that nearly fills a double.
void hash(Draft& d, const Known& x) {
  if (!importer::is_integer(x.dtype()) || info(x.dtype()).bits < 32) return;
  const double factor = info(x.dtype()).bits == 32 ? 1103515245 : 1e12 + 39;
  d.add_nodes("$a = Mul(@0, @1) $b = Add($a, @1) $0 = Mod($b, @2)",
              {x, d.number(x.dtype(), factor, 0.6), d.number(x.dtype(), 97, 0.6)}, Effect::rounds);
}

std::string cast_to(DType dtype) { return fmt::format("Cast <to = {}>", static_cast<int>(dtype)); }

void cast(Draft& d, const Known& x) {
  using enum DType;
  const DType to = d.pick<DType>({float32, float32, float32, float32, float64, int64, int64, int32,
                                  int16, int8, uint8, uint16, uint32, boolean});
  const bool is_undefined =
      is_float(x.dtype()) && importer::is_integer(to) &&
      x.any([&](double cell) { return !(cell >= lowest(to) && cell <= highest(to)); });
  if (!is_undefined && (x.suits_a_step() || is_float(to))) d.add(cast_to(to), {x});
}

/// Arithmetic in few bits is exact only in front of a step function, so no other step sees these.
void narrow_float(Draft& d, const Known& x) {
  using enum DType;
  const DType to = d.pick<DType>({float16, float16, float16, bfloat16, float8e4m3fn, float8e5m2});
  if (x.dtype() != float32 || !x.suits_a_step() || !x.is_finite() || !d.add(cast_to(to), {x}))
    return;
  const Known narrow = d.take_newest();
  if (to != float16 || d.chance(0.4)) {
    d.add(cast_to(float32), {narrow});
  } else if (d.add(d.pick({"Mul", "Add"}), {narrow, narrow})) {
    d.add(d.pick({"Less", "Equal"}), {d.take_newest(), narrow});
  }
}

}  // namespace

Steps cellwise_steps() {
  return {unary,    unary,      unary,      smooth,     smooth,      steep,      step,
          step,     arithmetic, arithmetic, arithmetic, arithmetic,  arithmetic, division,
          division, power,      selection,  selection,  clip,        comparison, comparison,
          bitwise,  hash,       cast,       cast,       narrow_float};
}

}  // namespace onnx2expr::test::random

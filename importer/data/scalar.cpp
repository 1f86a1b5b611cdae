#include "importer/data/scalar.h"

#include <algorithm>
#include <cmath>

#include "expr/base/error.h"
#include "expr/ir/graph.h"

namespace onnx2expr::importer {
namespace {

constexpr double max_integer_magnitude = 0x1p100;

/// Wraps around, which leaves the low 64 bits right.
Int128 wrapping_product(Int128 a, Int128 b) {
  Int128 product = 0;
  __builtin_mul_overflow(a, b, &product);
  return product;
}

Int128 integer_power(Int128 base, Int128 exponent) {
  Int128 result = 1;
  for (; exponent > 0; exponent /= 2, base = wrapping_product(base, base)) {
    if (exponent % 2 == 1) result = wrapping_product(result, base);
  }
  return result;
}

/// Nothing where the result is not an integer.
std::optional<Int128> on_integers(Builtin builtin, Int128 a, Int128 b) {
  Int128 result = 0;
  switch (builtin) {
    case Builtin::add: __builtin_add_overflow(a, b, &result); return result;
    case Builtin::subtract: __builtin_sub_overflow(a, b, &result); return result;
    case Builtin::multiply: return wrapping_product(a, b);
    case Builtin::divide: return b != 0 && a % b == 0 ? std::optional(a / b) : std::nullopt;
    case Builtin::modulo: return b != 0 ? std::optional(a % b) : std::nullopt;
    case Builtin::pow: return b >= 0 ? std::optional(integer_power(a, b)) : std::nullopt;
    case Builtin::equal: return a == b;
    case Builtin::not_equal: return a != b;
    case Builtin::less: return a < b;
    case Builtin::less_equal: return a <= b;
    case Builtin::greater: return a > b;
    case Builtin::greater_equal: return a >= b;
    case Builtin::max: return std::max(a, b);
    case Builtin::min: return std::min(a, b);
    default: return std::nullopt;
  }
}

Scalar extreme(Builtin builtin, const Scalar& a, const Scalar& b) {
  // Both engines return a NaN that is the first argument.
  if (b.is_number()) return std::isnan(b.number()) ? b : call(builtin, a, b);
  if (a.is_number()) return extreme(builtin, b, a);
  return select(is_nan(b), b, call(builtin, a, b));
}

}  // namespace

Scalar Scalar::integer(Int128 value) {
  Scalar result(static_cast<double>(value));
  result.is_integer_ = true;
  result.integer_ = value;
  return result;
}

Int128 Scalar::to_integer() const {
  if (is_integer_) return integer_;
  return std::fabs(number_) < max_integer_magnitude ? static_cast<Int128>(number_) : 0;
}

std::optional<Int128> Scalar::exact_integer() const {
  if (is_integer_ || static_cast<double>(to_integer()) == number_) return to_integer();
  return std::nullopt;
}

double Scalar::to_double() const {
  if (is_integer_ && Scalar(number_).to_integer() != integer_) {
    throw unsupported("the integer {} does not fit a double, which is Vespa's widest number",
                      integer_)
        .with_hint("keep integers within 2^53, for example by hashing ids into a smaller range");
  }
  return number_;
}

expr::Id Scalar::id_in(expr::Graph& graph) const {
  return is_number() ? graph.number(to_double()) : id_;
}

Scalar call(Builtin builtin, const Scalar& a) {
  if (!a.is_number()) return {*a.graph_, a.graph_->call(builtin, {a.id_})};
  if (a.is_integer_) {
    if (builtin == Builtin::floor || builtin == Builtin::ceil) return a;
    if (builtin == Builtin::fabs) return a.integer_ < 0 ? -a : a;
    if (builtin == Builtin::relu) return maximum(a, 0);
  }
  return info(builtin).apply(a.number_, 0);
}

Scalar call(Builtin builtin, const Scalar& a, const Scalar& b) {
  if (a.is_number() && b.is_number()) {
    if (a.is_integer_ || b.is_integer_) {
      const std::optional<Int128> left = a.exact_integer();
      const std::optional<Int128> right = b.exact_integer();
      const std::optional<Int128> result =
          left && right ? on_integers(builtin, *left, *right) : std::nullopt;
      if (result) return Scalar::integer(*result);
    }
    return info(builtin).apply(a.number_, b.number_);
  }
  const bool additive = builtin == Builtin::add || builtin == Builtin::subtract;
  const bool multiplicative =
      builtin == Builtin::multiply || builtin == Builtin::divide || builtin == Builtin::pow;
  if ((additive && b.is(0)) || (multiplicative && b.is(1))) return a;
  if ((builtin == Builtin::add && a.is(0)) || (builtin == Builtin::multiply && a.is(1))) return b;
  expr::Graph& graph = a.is_number() ? *b.graph_ : *a.graph_;
  return {graph, graph.call(builtin, {a.id_in(graph), b.id_in(graph)})};
}

Scalar select(const Scalar& condition, const Scalar& a, const Scalar& b) {
  if (condition.is_number()) return condition.number_ != 0 ? a : b;
  expr::Graph& graph = *condition.graph_;
  return {graph, graph.branch(condition.id_, a.id_in(graph), b.id_in(graph))};
}

Scalar maximum(const Scalar& a, const Scalar& b) { return extreme(Builtin::max, a, b); }
Scalar minimum(const Scalar& a, const Scalar& b) { return extreme(Builtin::min, a, b); }

Scalar truncate(const Scalar& a) { return select(a < 0, call(Builtin::ceil, a), floor(a)); }

Scalar round_half_to_even(const Scalar& a) {
  // From 2^52 on, doubles are whole numbers, so the addition does the rounding.
  constexpr double whole = 0x1p52;
  return select(fabs(a) >= whole, a, select(a < 0, (a - whole) + whole, (a + whole) - whole));
}

Scalar floor_mod(const Scalar& a, const Scalar& b) {
  const Scalar rest = a % b;
  if (b.is_number() && b.number() > 0) return select(rest < 0, rest + b, rest);
  return select(select(b < 0, rest > 0, rest < 0), rest + b, rest);
}

}  // namespace onnx2expr::importer

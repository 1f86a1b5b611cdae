#include "importer/builder/builder.h"

#include "expr/base/error.h"
#include "importer/builder/placement.h"
#include "importer/data/number_formats.h"

namespace onnx2expr::importer {
namespace {

bool can_wrap(DType dtype) { return is_integer(dtype) && info(dtype).bits < 64; }

Value arithmetic(Builtin builtin, const Value& x, const Value& y) {
  return join(x, y, x.dtype(), [&](const Scalar& a, const Scalar& b) {
    if (!can_wrap(x.dtype())) return call(builtin, a, b);
    constexpr double half_word = 0x1p16;
    if (builtin != Builtin::multiply || info(x.dtype()).bits < 32 ||
        (b.is_number() && std::abs(b.number()) <= half_word)) {
      return wrap_around(call(builtin, a, b), x.dtype());
    }
    // The full product of two 32-bit integers does not fit a double.
    const Scalar low = b % half_word;
    const Scalar high = (a * ((b - low) / half_word)) % half_word;
    return wrap_around((high * half_word) + (a * low), x.dtype());
  });
}

Value extreme(Builtin builtin, const Value& x, const Value& y) {
  return join(x, y, x.dtype(), [&](const Scalar& a, const Scalar& b) {
    if (!is_float(x.dtype())) return a.is_number() ? call(builtin, b, a) : call(builtin, a, b);
    return builtin == Builtin::max ? maximum(a, b) : minimum(a, b);
  });
}

}  // namespace

Value operator+(const Value& x, const Value& y) { return arithmetic(Builtin::add, x, y); }
Value operator-(const Value& x, const Value& y) { return arithmetic(Builtin::subtract, x, y); }
Value operator*(const Value& x, const Value& y) { return arithmetic(Builtin::multiply, x, y); }

Value operator/(const Value& x, const Value& y) {
  if (is_float(x.dtype())) return arithmetic(Builtin::divide, x, y);
  const auto divisor = y.splat();
  if (divisor && divisor->number() == 0 && x.size() > 0)
    throw invalid("it divides an integer by zero");
  const Value quotient =
      join(x, y, x.dtype(), [](const Scalar& a, const Scalar& b) { return (a - (a % b)) / b; });
  // The lowest value overflows if it is divided by -1.
  return divisor && divisor->number() != -1 ? quotient : wrapped(quotient);
}

Value wrapped(const Value& x) {
  if (!can_wrap(x.dtype()) || x.is_constant()) return x;
  // A sum of products of 32 bits may have lost the very digits that are to remain.
  const bool may_be_rounded = info(x.dtype()).bits >= 16;
  return map(x, [&](const Scalar& a) {
    const Scalar low = wrap_around(a, x.dtype());
    return may_be_rounded ? select(fabs(a) < largest_exact, low, not_a_number) : low;
  });
}

Value square(const Value& x) {
  if (can_wrap(x.dtype())) return x * x;
  return map(x, [](const Scalar& a) { return a * a; });
}

Value reciprocal(const Value& x) {
  return map(x, [](const Scalar& a) { return 1 / a; });
}

Value maximum(const Value& x, const Value& y) { return extreme(Builtin::max, x, y); }
Value minimum(const Value& x, const Value& y) { return extreme(Builtin::min, x, y); }

Value clamp(const Value& x, double low, double high) {
  return map(x, [&](const Scalar& a) { return minimum(maximum(a, low), high); });
}

Value compare(Builtin comparison, const Value& x, const Value& y) {
  return join(exact(x), exact(y), DType::boolean,
              [&](const Scalar& a, const Scalar& b) { return call(comparison, a, b); });
}

Value compare(Builtin comparison, const Value& x, double y) {
  return map(exact(x), DType::boolean, [&](const Scalar& a) { return call(comparison, a, y); });
}

Value where(const Value& condition, const Value& x, const Value& y) {
  const Shape shape = broadcast(condition.shape(), broadcast(x.shape(), y.shape()));
  if (const std::optional<Scalar> all = condition.splat()) {
    return broadcast_to(all->number() != 0 ? x : y, shape);
  }
  const auto keep = [&](const Value& value, bool when, const Scalar& otherwise) {
    return join(condition, value, x.dtype(), [&](const Scalar& test, const Scalar& cell) {
      return when ? select(test, cell, otherwise) : select(test, otherwise, cell);
    });
  };
  if (const auto other = hashed(y).splat()) return broadcast_to(keep(x, true, *other), shape);
  if (const auto other = hashed(x).splat()) return broadcast_to(keep(y, false, *other), shape);
  // A lambda takes only two tensors. One of these two is zero in each cell.
  const Value first = keep(x, true, 0);
  return join(first, keep(y, false, 0), x.dtype(), std::plus());
}

Value branch(const Value& condition, const Value& x, const Value& y) {
  const std::array sides = {hashed(x), hashed(y)};
  // The container misreads some scalar ifs outside lambdas.
  if (condition.is_constant() || (x.distinct_size() <= 1 && y.distinct_size() <= 1)) {
    return where(condition, x, y);
  }
  const expr::Names names = name_varying_axes(sides);
  const expr::Id test = place(condition, {});
  const expr::Id if_true = place_fully(sides[0], names);
  const expr::Id chosen = x.graph().branch(test, if_true, place_fully(sides[1], names));
  return {x.builder(), x.dtype(), chosen, x.shape(), names};
}

Value combine_all(std::span<const Value> values, Value (*combine)(const Value&, const Value&)) {
  constexpr std::size_t max_chain = 4;
  if (values.size() == 1) return values[0];
  const std::size_t cut = values.size() <= max_chain ? values.size() - 1 : values.size() / 2;
  const Value left = combine_all(values.first(cut), combine);
  return combine(left, combine_all(values.subspan(cut), combine));
}

}  // namespace onnx2expr::importer

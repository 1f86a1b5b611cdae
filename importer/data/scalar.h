#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "expr/values/builtin.h"

namespace onnx2expr::expr {
class Graph;
using Id = std::uint32_t;
}  // namespace onnx2expr::expr

namespace onnx2expr::importer {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
/// Up to here, a double holds every integer.
constexpr double largest_exact = 0x1p53;

/// Wide enough for every ONNX integer, signed or not.
__extension__ using Int128 = __int128;

/// One cell in a formula: a number, or a node of a lambda's body.
///
/// An operation on numbers gives a number, so one formula both folds constants and emits the
/// lambda. Integers stay exact for as long as the operations allow.
class Scalar {
 public:
  Scalar(double number) : number_(number) {}  // NOLINT(*-explicit-*): formulas mix in numbers
  Scalar(expr::Graph& graph, expr::Id id) : graph_(&graph), id_(id) {}
  static Scalar integer(Int128 value);

  bool is_number() const { return graph_ == nullptr; }
  double number() const { return number_; }
  /// The number, truncated. Zero if it is not finite.
  Int128 to_integer() const;
  /// These two throw Error for an integer that a double cannot hold.
  double to_double() const;
  expr::Id id_in(expr::Graph& graph) const;

  friend Scalar call(expr::Builtin builtin, const Scalar& a);
  friend Scalar call(expr::Builtin builtin, const Scalar& a, const Scalar& b);
  /// `if(condition, a, b)`; NaN counts as true.
  friend Scalar select(const Scalar& condition, const Scalar& a, const Scalar& b);

 private:
  bool is(double number) const { return is_number() && number_ == number; }
  std::optional<Int128> exact_integer() const;

  expr::Graph* graph_ = nullptr;
  expr::Id id_ = 0;
  bool is_integer_ = false;
  double number_ = 0;
  Int128 integer_ = 0;
};

Scalar call(expr::Builtin builtin, const Scalar& a);
Scalar call(expr::Builtin builtin, const Scalar& a, const Scalar& b);
Scalar select(const Scalar& condition, const Scalar& a, const Scalar& b);

using expr::Builtin;

// clang-format off
inline Scalar operator+(const Scalar& a, const Scalar& b) { return call(Builtin::add, a, b); }
inline Scalar operator-(const Scalar& a, const Scalar& b) { return call(Builtin::subtract, a, b); }
inline Scalar operator*(const Scalar& a, const Scalar& b) { return call(Builtin::multiply, a, b); }
inline Scalar operator/(const Scalar& a, const Scalar& b) { return call(Builtin::divide, a, b); }
inline Scalar operator%(const Scalar& a, const Scalar& b) { return call(Builtin::modulo, a, b); }
inline Scalar operator<(const Scalar& a, const Scalar& b) { return call(Builtin::less, a, b); }
inline Scalar operator>(const Scalar& a, const Scalar& b) { return call(Builtin::greater, a, b); }
inline Scalar operator<=(const Scalar& a, const Scalar& b) { return call(Builtin::less_equal, a, b); }
inline Scalar operator>=(const Scalar& a, const Scalar& b) { return call(Builtin::greater_equal, a, b); }
inline Scalar operator||(const Scalar& a, const Scalar& b) { return call(Builtin::logical_or, a, b); }
inline Scalar operator&&(const Scalar& a, const Scalar& b) { return call(Builtin::logical_and, a, b); }
inline Scalar equal(const Scalar& a, const Scalar& b) { return call(Builtin::equal, a, b); }
inline Scalar not_equal(const Scalar& a, const Scalar& b) { return call(Builtin::not_equal, a, b); }
inline Scalar pow(const Scalar& a, const Scalar& b) { return call(Builtin::pow, a, b); }
inline Scalar exp(const Scalar& a) { return call(Builtin::exp, a); }
inline Scalar log(const Scalar& a) { return call(Builtin::log, a); }
inline Scalar sqrt(const Scalar& a) { return call(Builtin::sqrt, a); }
inline Scalar tanh(const Scalar& a) { return call(Builtin::tanh, a); }
inline Scalar fabs(const Scalar& a) { return call(Builtin::fabs, a); }
inline Scalar floor(const Scalar& a) { return call(Builtin::floor, a); }
inline Scalar is_nan(const Scalar& a) { return call(Builtin::is_nan, a); }
inline Scalar sigmoid(const Scalar& a) { return call(Builtin::sigmoid, a); }
// clang-format on

/// A product, which the backend vectorises where it would call a negation for each cell.
inline Scalar operator-(const Scalar& a) { return a * -1; }

/// NaN if either is NaN. Vespa's own `max` and `min` do that in only one of its engines.
Scalar maximum(const Scalar& a, const Scalar& b);
Scalar minimum(const Scalar& a, const Scalar& b);

Scalar truncate(const Scalar& a);
Scalar round_half_to_even(const Scalar& a);
/// The remainder that has the divisor's sign.
Scalar floor_mod(const Scalar& a, const Scalar& b);

}  // namespace onnx2expr::importer

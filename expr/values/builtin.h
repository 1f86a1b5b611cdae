#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace onnx2expr::expr {

/// The backend's scalar operators and functions. All of them apply cellwise to tensors.
enum class Builtin : std::uint8_t {
  // clang-format off
  logical_or, logical_and, equal, not_equal, approximately, less_equal, less, greater_equal,
  greater, add, subtract, multiply, divide, modulo, caret, negate, logical_not,
  acos, asin, atan, ceil, cos, cosh, elu, erf, exp, fabs, floor, is_nan, log, log10, relu, sigmoid,
  sin, sinh, sqrt, tan, tanh, atan2, bit, fmod, hamming, ldexp, max, min, pow,
  // clang-format on
};

enum class Notation : std::uint8_t { infix, prefix, call };

struct BuiltinInfo {
  Builtin builtin;
  std::string_view spelling;
  Notation notation;
  int arity;
  int precedence;                       ///< Of an infix operator; higher binds tighter.
  double (*apply)(double a, double b);  ///< A unary function ignores `b`.
};

std::span<const BuiltinInfo> builtins();
const BuiltinInfo& info(Builtin builtin);

/// Whether this is a comparison, `&&` or `||`.
bool is_relation(Builtin builtin);
/// Whether this is one of `<`, `<=`, `>` and `>=`.
bool is_ordering(Builtin builtin);

enum class Aggregator : std::uint8_t { avg, count, max, median, min, prod, sum };

std::string_view to_string(Aggregator aggregator);
std::optional<Aggregator> aggregator_named(std::string_view name);

/// The number that Vespa puts in place of a string.
double hash_of(std::string_view text);

}  // namespace onnx2expr::expr

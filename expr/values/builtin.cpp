#include "expr/values/builtin.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <magic_enum/magic_enum.hpp>

namespace onnx2expr::expr {
namespace {

using Apply = double (*)(double, double);

constexpr BuiltinInfo infix(Builtin builtin, std::string_view text, int precedence, Apply apply) {
  return {builtin, text, Notation::infix, 2, precedence, apply};
}
constexpr BuiltinInfo prefix(Builtin builtin, std::string_view text, Apply apply) {
  return {builtin, text, Notation::prefix, 1, 0, apply};
}
constexpr BuiltinInfo call(Builtin builtin, std::string_view text, int arity, Apply apply) {
  return {builtin, text, Notation::call, arity, 0, apply};
}

double truth(bool condition) { return condition ? 1 : 0; }

int to_int(double value) { return std::fabs(value) < 1e9 ? static_cast<int>(value) : 0; }
std::uint8_t to_byte(double value) { return static_cast<std::uint8_t>(to_int(value)); }

bool nearly_equal(double a, double b) {
  const auto narrow = static_cast<float>(a);
  return std::nextafter(narrow, static_cast<float>(b)) == static_cast<float>(b);
}

double extract_bit(double a, double b) {
  const int position = to_int(b);
  return truth(position >= 0 && position < 8 && (to_byte(a) >> position) % 2 == 1);
}

double hamming_distance(double a, double b) {
  return std::popcount(static_cast<std::uint8_t>(to_byte(a) ^ to_byte(b)));
}

// In the order of the enumeration. A spelling comes before any spelling that is a prefix of it.
constexpr std::array table = {
    infix(Builtin::logical_or, "||", 1, [](double a, double b) { return truth(a != 0 || b != 0); }),
    infix(Builtin::logical_and, "&&", 2,
          [](double a, double b) { return truth(a != 0 && b != 0); }),
    infix(Builtin::equal, "==", 3, [](double a, double b) { return truth(a == b); }),
    infix(Builtin::not_equal, "!=", 3, [](double a, double b) { return truth(a != b); }),
    infix(Builtin::approximately, "~=", 3,
          [](double a, double b) { return truth(nearly_equal(a, b)); }),
    infix(Builtin::less_equal, "<=", 3, [](double a, double b) { return truth(a <= b); }),
    infix(Builtin::less, "<", 3, [](double a, double b) { return truth(a < b); }),
    infix(Builtin::greater_equal, ">=", 3, [](double a, double b) { return truth(a >= b); }),
    infix(Builtin::greater, ">", 3, [](double a, double b) { return truth(a > b); }),
    infix(Builtin::add, "+", 4, [](double a, double b) { return a + b; }),
    infix(Builtin::subtract, "-", 4, [](double a, double b) { return a - b; }),
    infix(Builtin::multiply, "*", 5, [](double a, double b) { return a * b; }),
    infix(Builtin::divide, "/", 5, [](double a, double b) { return a / b; }),
    infix(Builtin::modulo, "%", 5, [](double a, double b) { return std::fmod(a, b); }),
    infix(Builtin::caret, "^", 6, [](double a, double b) { return std::pow(a, b); }),
    prefix(Builtin::negate, "-", [](double a, double) { return -a; }),
    prefix(Builtin::logical_not, "!", [](double a, double) { return truth(a == 0); }),
    call(Builtin::acos, "acos", 1, [](double a, double) { return std::acos(a); }),
    call(Builtin::asin, "asin", 1, [](double a, double) { return std::asin(a); }),
    call(Builtin::atan, "atan", 1, [](double a, double) { return std::atan(a); }),
    call(Builtin::ceil, "ceil", 1, [](double a, double) { return std::ceil(a); }),
    call(Builtin::cos, "cos", 1, [](double a, double) { return std::cos(a); }),
    call(Builtin::cosh, "cosh", 1, [](double a, double) { return std::cosh(a); }),
    call(Builtin::elu, "elu", 1, [](double a, double) { return a < 0 ? std::exp(a) - 1 : a; }),
    call(Builtin::erf, "erf", 1, [](double a, double) { return std::erf(a); }),
    call(Builtin::exp, "exp", 1, [](double a, double) { return std::exp(a); }),
    call(Builtin::fabs, "fabs", 1, [](double a, double) { return std::fabs(a); }),
    call(Builtin::floor, "floor", 1, [](double a, double) { return std::floor(a); }),
    call(Builtin::is_nan, "isNan", 1, [](double a, double) { return truth(std::isnan(a)); }),
    call(Builtin::log, "log", 1, [](double a, double) { return std::log(a); }),
    call(Builtin::log10, "log10", 1, [](double a, double) { return std::log10(a); }),
    call(Builtin::relu, "relu", 1, [](double a, double) { return std::max(a, 0.0); }),
    call(Builtin::sigmoid, "sigmoid", 1, [](double a, double) { return 1 / (1 + std::exp(-a)); }),
    call(Builtin::sin, "sin", 1, [](double a, double) { return std::sin(a); }),
    call(Builtin::sinh, "sinh", 1, [](double a, double) { return std::sinh(a); }),
    call(Builtin::sqrt, "sqrt", 1, [](double a, double) { return std::sqrt(a); }),
    call(Builtin::tan, "tan", 1, [](double a, double) { return std::tan(a); }),
    call(Builtin::tanh, "tanh", 1, [](double a, double) { return std::tanh(a); }),
    call(Builtin::atan2, "atan2", 2, [](double a, double b) { return std::atan2(a, b); }),
    call(Builtin::bit, "bit", 2, extract_bit),
    call(Builtin::fmod, "fmod", 2, [](double a, double b) { return std::fmod(a, b); }),
    call(Builtin::hamming, "hamming", 2, hamming_distance),
    call(Builtin::ldexp, "ldexp", 2, [](double a, double b) { return std::ldexp(a, to_int(b)); }),
    call(Builtin::max, "max", 2, [](double a, double b) { return std::max(a, b); }),
    call(Builtin::min, "min", 2, [](double a, double b) { return std::min(a, b); }),
    call(Builtin::pow, "pow", 2, [](double a, double b) { return std::pow(a, b); }),
};
static_assert(std::ranges::is_sorted(table, {}, &BuiltinInfo::builtin) &&
              table.size() == static_cast<std::size_t>(Builtin::pow) + 1);

}  // namespace

std::span<const BuiltinInfo> builtins() { return table; }

const BuiltinInfo& info(Builtin builtin) { return table.at(static_cast<std::size_t>(builtin)); }

bool is_relation(Builtin builtin) { return builtin < Builtin::add; }

bool is_ordering(Builtin builtin) {
  return builtin >= Builtin::less_equal && builtin <= Builtin::greater;
}

std::string_view to_string(Aggregator aggregator) { return magic_enum::enum_name(aggregator); }

std::optional<Aggregator> aggregator_named(std::string_view name) {
  return magic_enum::enum_cast<Aggregator>(name);
}

double hash_of(std::string_view text) {
  constexpr std::uint64_t exponent = 0x7ffULL << 52U;
  std::uint64_t bits = XXH3_64bits(text.data(), text.size());
  if ((bits & exponent) == exponent) bits &= ~(1ULL << 52U);  // Keeps the number finite.
  return std::bit_cast<double>(bits);
}

}  // namespace onnx2expr::expr

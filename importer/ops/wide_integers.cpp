#include <cmath>
#include "importer/graph/drift.h"
#include "importer/graph/padding.h"
#include "importer/ops/common.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

// 64-bit integers past 2^53, as hashing makes them. Where the range of a product allows such a
// value, its two words are carried beside it, and the operators that need the low digits read them.

// Below this, a factor is more likely a unit or a stride than the constant of a hash.
constexpr double smallest_hashing_factor = 0x1p24;

double magnitude(const Value& x) { return x.builder().range_of(x).magnitude(); }

bool is_known(const Node& n) { return std::ranges::all_of(n.inputs(), &Value::is_constant); }

/// The drift of all of a node's integer inputs together.
std::optional<Value> drift_of_inputs(const Node& n, Read read = Read::tensor) {
  std::optional<Value> all;
  for (std::size_t i = 0; i < n.input_count(); ++i) {
    if (n.has_input(i) && is_wide(n.input(i)))
      all = either_overflow(all, drift_of(n.item(i), read));
  }
  return all;
}

void refuse_drift(Node& n, std::size_t index, Read read) {
  if (!n.has_input(index) || !is_wide(n.input(index))) return;
  if (const std::optional<Value> drift = drift_of(n.item(index), read))
    n.depend_on(compare(Builtin::greater, *drift, 0));
}

/// A result of arithmetic, which has the drift of its operands times `gain`.
Item drifted(const Node& n, Item result, bool may_cancel, const std::optional<Value>& gain = {}) {
  if (result.tensor().is_constant()) return result;
  std::optional<Value> bound = drift_of_inputs(n, result.wide ? Read::words : Read::tensor);
  if (bound && gain) bound = *bound * *gain;
  // Even exact operands may overflow, which those who read the result then test for.
  if (!bound && ((result.wide && result.wide->wraps) || !may_pass_doubles(result.tensor())))
    return result;
  for (std::size_t i = 0; i < n.input_count(); ++i)
    may_cancel |= n.item(i).drift && n.item(i).drift->may_be_small;
  result.drift = {bound.value_or(n.builder().scalar(0, DType::float64)), may_cancel};
  return result;
}

/// Whether an operand has digits that its tensor cannot pass on.
bool needs_words(const Node& n, std::size_t index) {
  const Value& x = n.input(index);
  return n.item(index).wide || (x.is_constant() && !is_known(n) && may_pass_doubles(x));
}

WideInteger widened(const Item& item) {
  if (item.wide) return *item.wide;
  const Value& x = item.tensor();
  return {Words::of(x), x.is_constant() && magnitude(x) >= smallest_hashing_factor};
}

Results with_all_digits(Node& n, const Lowering& plain) {
  for (std::size_t i = 0; i < n.input_count(); ++i) need_digits(n, i);
  return plain(n);
}

/// `words` with what is known of the node's operands.
WideInteger computed(const Node& n, Words words) {
  WideInteger result{std::move(words)};
  for (std::size_t i = 0; i < n.input_count(); ++i) result.wraps |= widened(n.item(i)).wraps;
  return result;
}

Item item_of(const Value& tensor, WideInteger wide) {
  Item item(tensor);
  item.wide = std::make_shared<const WideInteger>(std::move(wide));
  return item;
}

/// A result that is put together from its words, by a node that has asked for all digits.
Item rebuilt(const Node& n, const Words& words) {
  return item_of(words.value(n.input(0).dtype()), {words, true});
}

/// A result that is computed in the plain way too, unless it must wrap around or its operands may
/// cancel.
Item carried(Node& n, const Lowering& plain, const Words& words, bool may_cancel = false) {
  const WideInteger wide = computed(n, words);
  return item_of(
      wide.wraps || may_cancel ? words.value(n.input(0).dtype()) : plain(n).items[0].tensor(),
      wide);
}

Words words_of(const Node& n, std::size_t index) { return widened(n.item(index)).words; }

template <typename Combine>
Results wide_sum(Node& n, const Lowering& plain) {
  if (!is_wide(n.input(0)) || n.has("axis")) return plain(n);
  // Two times in nanoseconds cancel down to the digits that are lost.
  constexpr double too_small_to_cancel = 0x1p48;
  const bool may_cancel =
      std::min(magnitude(n.input(0)), magnitude(n.input(1))) > too_small_to_cancel;
  if (!needs_words(n, 0) && !needs_words(n, 1)) return drifted(n, plain(n).items[0], may_cancel);
  return drifted(n, carried(n, plain, Combine()(words_of(n, 0), words_of(n, 1)), may_cancel),
                 may_cancel);
}

Results wide_product(Node& n, const Lowering& plain) {
  if (!is_wide(n.input(0)) || n.has("axis") || is_known(n)) return plain(n);
  const auto size_of = [&](std::size_t i) {
    return largest_of(map(cast(n.input(i), DType::float64), Builtin::fabs));
  };
  const auto scaled = [&](Item product) {
    // The operand that has drifted is the larger one.
    const bool may_be_off = drift_of_inputs(n).has_value();
    return drifted(n, std::move(product), false,
                   may_be_off
                       ? std::optional(maximum(minimum(size_of(0), size_of(1)), size_of(0).like(1)))
                       : std::nullopt);
  };
  if (!(magnitude(n.input(0)) * magnitude(n.input(1)) > largest_exact))
    return scaled(plain(n).items[0]);
  // A mask keeps a value or clears it.
  const auto is_mask = [&](std::size_t i) {
    return magnitude(n.input(i)) <= 1 && !needs_words(n, 1 - i);
  };
  if (is_mask(0) || is_mask(1)) return plain(n);
  const Item product = carried(n, plain, words_of(n, 0) * words_of(n, 1));
  // Each digit of a hash depends on the last ones of its operands.
  if (product.wide->wraps) return rebuilt(n, exact_words(n, 0) * exact_words(n, 1));
  return scaled(product);
}

bool can_divide_words(const Node& n) {
  return needs_words(n, 0) && magnitude(n.input(1)) <= largest_divisor;
}

Results wide_remainder(Node& n, const Lowering& plain) {
  if (!can_divide_words(n)) return with_all_digits(n, plain);
  return remainder(exact_words(n, 0), n.input(1), n.flag("fmod"));
}

/// A quotient is exact unless the dividend is within its drift of a multiple of the divisor.
Results rounded_quotient(Node& n, const Lowering& plain) {
  Item quotient = plain(n).items[0];
  const std::optional<Value> drift =
      is_wide(n.input(0)) && !n.has("axis") ? drift_of_inputs(n) : std::nullopt;
  if (!drift) return quotient;
  const Value x = cast(n.input(0), DType::float64);
  const Value y = cast(n.input(1), DType::float64);
  const auto whole_part = [&](const Value& dividend) { return map(dividend / y, truncate); };
  const Value margin = *drift * 2;
  quotient.drift = {largest_of(map(whole_part(x + margin) - whole_part(x - margin), Builtin::fabs)),
                    true};
  return quotient;
}

Results wide_quotient(Node& n, const Lowering& plain) {
  // From this divisor on, the quotient is small enough for rounding to find it.
  constexpr double smallest_divisor = 0x1p14;
  const std::optional<Scalar> divisor = n.input(1).splat();
  if (!n.item(0).wide || !divisor || std::abs(divisor->number()) < smallest_divisor)
    return rounded_quotient(n, plain);
  const double size = divisor->number();
  const int distance = std::ilogb(size);
  if (n.input(0).dtype() == DType::uint64 && size == std::ldexp(1, distance))
    return rebuilt(n, shifted_right(exact_words(n, 0), distance));
  if (!can_divide_words(n)) return with_all_digits(n, plain);
  const Words x = exact_words(n, 0);
  const Value multiple = (x - Words::of(remainder(x, n.input(1), true))).value(n.input(0).dtype());
  return map(multiple, [&](const Scalar& a) { return floor((a / size) + 0.5); });
}

Results wide_cast(Node& n, const Lowering& plain) {
  if (n.opset() < 6 || !is_integer(n.input(0).dtype()) || n.input(0).is_constant()) return plain(n);
  const DType to = n.has_input(1) ? n.input(1).dtype() : n.dtype("to");
  if (to == n.input(0).dtype()) return Item(n.item(0));
  if (is_float(to)) n.depend_on(lacks_leading_digits(n.item(0)));
  if (!is_integer(to)) return to == DType::string ? with_all_digits(n, plain) : plain(n);
  if (info(to).bits < 64)
    return n.item(0).wide ? cast(exact_words(n, 0).low, to) : with_all_digits(n, plain);
  // A negative number becomes one near 2^64.
  const bool may_wrap = to == DType::uint64 && n.builder().range_of(n.input(0)).low < 0;
  if (!n.item(0).wide && !may_wrap) return plain(n);
  const WideInteger wide = widened(n.item(0));
  return drifted(n, item_of(wide.words.value(to), wide), false);
}

/// A comparison is sure unless its operands are within their drift of each other.
Results close_comparison(Node& n, const Lowering& plain) {
  if (!is_wide(n.input(0)) || n.has("axis") || is_known(n)) return plain(n);
  const auto may_be_small = [&](std::size_t i) {
    return n.item(i).drift && n.item(i).drift->may_be_small;
  };
  const bool are_both_large = may_pass_doubles(n.input(0)) && may_pass_doubles(n.input(1));
  const std::optional<Value> drift =
      are_both_large || may_be_small(0) || may_be_small(1) ? drift_of_inputs(n) : std::nullopt;
  if (!drift) return plain(n);
  const Value distance =
      map(cast(n.input(0), DType::float64) - cast(n.input(1), DType::float64), Builtin::fabs);
  n.depend_on(
      any_of(join(distance, *drift, DType::boolean,
                  [](const Scalar& a, const Scalar& most) { return most > 0 && a <= most; })));
  return plain(n);
}

Results wide_equal(Node& n, const Lowering& plain) {
  if (!is_wide(n.input(0)) || n.has("axis") || !may_pass_doubles(n.input(0)) ||
      !may_pass_doubles(n.input(1)) || (!n.item(0).wide && !n.item(1).wide))
    return close_comparison(n, plain);
  const Words x = exact_words(n, 0);
  const Words y = exact_words(n, 1);
  return compare(Builtin::equal, x.high, y.high) * compare(Builtin::equal, x.low, y.low);
}

Results wide_shift(Node& n, const Lowering& plain) {
  const std::optional<Scalar> distance = n.input(1).splat();
  if (!is_wide(n.input(0)) || is_known(n) || !distance || distance->number() >= 64)
    return with_all_digits(n, plain);
  const int bits = static_cast<int>(distance->number());
  const Words factor = Words::of(n.input(0).like(std::ldexp(1, bits)));
  if (n.text("direction") == "LEFT" && std::ldexp(magnitude(n.input(0)), bits) > largest_exact)
    return rebuilt(n, exact_words(n, 0) * factor);
  if (n.text("direction") == "RIGHT" && n.item(0).wide)
    return rebuilt(n, shifted_right(exact_words(n, 0), bits));
  return with_all_digits(n, plain);
}

}  // namespace

void need_digits(Node& n, std::size_t index) { refuse_drift(n, index, Read::tensor); }

Words exact_words(Node& n, std::size_t index) {
  refuse_drift(n, index, Read::words);
  return words_of(n, index);
}

void add_wide_integers(Registry& registry) {
  Registry::Domain ops = registry.domain("");
  ops.precede("Add", wide_sum<std::plus<>>);
  ops.precede("Sub", wide_sum<std::minus<>>);
  ops.precede("Mul", wide_product);
  ops.precede("Neg", [](Node& n, const Lowering& plain) -> Results {
    if (!n.item(0).wide) return plain(n);
    return carried(n, plain, Words::of(n.input(0).like(0)) - n.item(0).wide->words);
  });
  ops.precede("Abs", [](Node& n, const Lowering& plain) -> Results {
    if (!n.item(0).wide || n.input(0).dtype() != DType::int64) return plain(n);
    return carried(n, plain, absolute(n.item(0).wide->words));
  });
  ops.precede("Mod", wide_remainder);
  ops.precede("Div", wide_quotient);
  ops.precede("Cast", wide_cast);
  ops.precede("CastLike", wide_cast);
  ops.precede("Equal", wide_equal);
  ops.precede("BitShift", wide_shift);
  for (const char* name : {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"})
    ops.precede(name, close_comparison);
  for (const char* name : {"ArgMax", "ArgMin", "TopK", "Unique"})
    ops.precede(name, with_all_digits);
  for (const char* name : {"CumProd", "CumSum", "Einsum", "Gemm", "MatMul", "Pow", "ReduceL1",
                           "ReduceProd", "ReduceSum", "ReduceSumSquare"}) {
    ops.precede(name, [](Node& n, const Lowering& plain) -> Results {
      return is_wide(n.input(0)) ? drifted(n, plain(n).items[0], true) : plain(n);
    });
  }
  for (const auto& [name, builtin] : bitwise_operators) {
    ops.precede(name, [builtin](Node& n, const Lowering& plain) -> Results {
      if (!needs_words(n, 0) && !needs_words(n, 1)) return with_all_digits(n, plain);
      const Words x = exact_words(n, 0);
      const Words y = exact_words(n, 1);
      return rebuilt(n, {bit_by_bit(x.high, y.high, builtin), bit_by_bit(x.low, y.low, builtin)});
    });
  }
}

}  // namespace onnx2expr::importer

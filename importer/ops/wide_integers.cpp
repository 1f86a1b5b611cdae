#include <cmath>
#include "importer/ops/common.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

// 64-bit integers past 2^53, as hashing makes them. Where the range of a product allows such a
// value, its two words are carried beside it, and the operators that need the low digits read them.

// Below this, a factor is more likely a unit or a stride than the constant of a hash.
constexpr double smallest_hashing_factor = 0x1p24;

bool is_wide(const Value& x) { return is_integer(x.dtype()) && info(x.dtype()).bits == 64; }
double magnitude(const Value& x) { return x.builder().range_of(x).magnitude(); }
bool may_pass_doubles(const Value& x) { return is_wide(x) && magnitude(x) > largest_exact; }

bool is_known(const Node& n) { return std::ranges::all_of(n.inputs(), &Value::is_constant); }

bool may_be_rounded(const Item& item) {
  if (item.wide) return item.wide->may_be_rounded;
  return !item.tensor().is_constant() && may_pass_doubles(item.tensor());
}

/// Whether an operand has digits that its tensor cannot pass on.
bool needs_words(const Node& n, std::size_t index) {
  const Value& x = n.input(index);
  return n.item(index).wide || (x.is_constant() && !is_known(n) && may_pass_doubles(x));
}

WideInteger widened(const Item& item) {
  if (item.wide) return *item.wide;
  const Value& x = item.tensor();
  return {Words::of(x), may_be_rounded(item),
          x.is_constant() && magnitude(x) >= smallest_hashing_factor};
}

void warn_of_rounding(const Node& n) {
  n.warn("it needs the last digits of a 64-bit integer, which Vespa has only up to 2^53",
         "if the values can be larger, reduce them before they are fed");
}

Results plain_with_warning(Node& n, const Lowering& plain) {
  const auto lacks_digits = [](const Value& x) { return !x.is_constant() && may_pass_doubles(x); };
  if (std::ranges::any_of(n.inputs(), lacks_digits)) warn_of_rounding(n);
  return plain(n);
}

/// `words` with what is known of the node's operands.
WideInteger computed(const Node& n, Words words) {
  WideInteger result{std::move(words)};
  for (std::size_t i = 0; i < n.input_count(); ++i) {
    const WideInteger operand = widened(n.item(i));
    result.may_be_rounded |= operand.may_be_rounded;
    result.wraps |= operand.wraps;
  }
  return result;
}

Item item_of(const Value& tensor, WideInteger wide) {
  Item item(tensor);
  item.wide = std::make_shared<const WideInteger>(std::move(wide));
  return item;
}

/// A result that is put together from its words, by a node that has warned if they may be wrong.
Item rebuilt(const Node& n, const Words& words) {
  return item_of(words.value(n.input(0).dtype()), {words, false, true});
}

/// A result that is computed in the plain way too, unless it must wrap around.
Item carried(Node& n, const Lowering& plain, const Words& words) {
  const WideInteger wide = computed(n, words);
  return item_of(wide.wraps ? words.value(n.input(0).dtype()) : plain(n).items[0].tensor(), wide);
}

Words words_of(const Node& n, std::size_t index) { return widened(n.item(index)).words; }

template <typename Combine>
Results wide_sum(Node& n, const Lowering& plain) {
  if (!is_wide(n.input(0)) || n.has("axis")) return plain(n);
  if (needs_words(n, 0) || needs_words(n, 1))
    return carried(n, plain, Combine()(words_of(n, 0), words_of(n, 1)));
  // Two times in nanoseconds cancel down to the digits that are lost.
  if (std::same_as<Combine, std::minus<>> && may_be_rounded(n.item(0)) && may_be_rounded(n.item(1)))
    warn_of_rounding(n);
  return plain(n);
}

Results wide_product(Node& n, const Lowering& plain) {
  if (!is_wide(n.input(0)) || n.has("axis") || is_known(n) ||
      !(magnitude(n.input(0)) * magnitude(n.input(1)) > largest_exact))
    return plain(n);
  // A mask keeps a value or clears it.
  const auto is_mask = [&](std::size_t i) {
    return magnitude(n.input(i)) <= 1 && !needs_words(n, 1 - i);
  };
  if (is_mask(0) || is_mask(1)) return plain(n);
  return carried(n, plain, words_of(n, 0) * words_of(n, 1));
}

bool can_divide_words(const Node& n) {
  return needs_words(n, 0) && magnitude(n.input(1)) <= largest_divisor;
}

Results wide_remainder(Node& n, const Lowering& plain) {
  if (!can_divide_words(n)) return plain_with_warning(n, plain);
  return remainder(exact_words(n, 0), n.input(1), n.flag("fmod"));
}

Results wide_quotient(Node& n, const Lowering& plain) {
  // From this divisor on, the quotient is small enough for rounding to find it.
  constexpr double smallest_divisor = 0x1p14;
  const std::optional<Scalar> divisor = n.input(1).splat();
  if (!n.item(0).wide || !divisor || std::abs(divisor->number()) < smallest_divisor)
    return plain(n);
  const double size = divisor->number();
  const int distance = std::ilogb(size);
  if (n.input(0).dtype() == DType::uint64 && size == std::ldexp(1, distance))
    return rebuilt(n, shifted_right(exact_words(n, 0), distance));
  if (!can_divide_words(n)) return plain_with_warning(n, plain);
  const Words x = exact_words(n, 0);
  const Value multiple = (x - Words::of(remainder(x, n.input(1), true))).value(n.input(0).dtype());
  return map(multiple, [&](const Scalar& a) { return floor((a / size) + 0.5); });
}

Results wide_cast(Node& n, const Lowering& plain) {
  if (n.opset() < 6 || !is_integer(n.input(0).dtype()) || n.input(0).is_constant()) return plain(n);
  const DType to = n.dtype("to");
  if (to == n.input(0).dtype()) return Item(n.item(0));
  if (!is_integer(to)) return plain(n);
  if (info(to).bits < 64)
    return n.item(0).wide ? cast(exact_words(n, 0).low, to) : plain_with_warning(n, plain);
  // A negative number becomes one near 2^64.
  const bool may_wrap = to == DType::uint64 && n.builder().range_of(n.input(0)).low < 0;
  if (!n.item(0).wide && !may_wrap) return plain(n);
  const WideInteger wide = widened(n.item(0));
  return item_of(wide.words.value(to), wide);
}

Results wide_equal(Node& n, const Lowering& plain) {
  if (!is_wide(n.input(0)) || n.has("axis") || !may_pass_doubles(n.input(0)) ||
      !may_pass_doubles(n.input(1)))
    return plain(n);
  if (!n.item(0).wide && !n.item(1).wide) return plain_with_warning(n, plain);
  const Words x = exact_words(n, 0);
  const Words y = exact_words(n, 1);
  return compare(Builtin::equal, x.high, y.high) * compare(Builtin::equal, x.low, y.low);
}

Results wide_shift(Node& n, const Lowering& plain) {
  const std::optional<Scalar> distance = n.input(1).splat();
  if (!is_wide(n.input(0)) || is_known(n) || !distance || distance->number() >= 64)
    return plain_with_warning(n, plain);
  const int bits = static_cast<int>(distance->number());
  const Words factor = Words::of(n.input(0).like(std::ldexp(1, bits)));
  if (n.text("direction") == "LEFT" && std::ldexp(magnitude(n.input(0)), bits) > largest_exact)
    return rebuilt(n, exact_words(n, 0) * factor);
  if (n.text("direction") == "RIGHT" && n.item(0).wide)
    return rebuilt(n, shifted_right(exact_words(n, 0), bits));
  return plain_with_warning(n, plain);
}

}  // namespace

Words exact_words(const Node& n, std::size_t index) {
  const WideInteger wide = widened(n.item(index));
  if (wide.may_be_rounded) warn_of_rounding(n);
  return wide.words;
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
  ops.precede("Equal", wide_equal);
  ops.precede("BitShift", wide_shift);
  for (const auto& [name, builtin] : bitwise_operators) {
    ops.precede(name, [builtin](Node& n, const Lowering& plain) -> Results {
      if (!needs_words(n, 0) && !needs_words(n, 1)) return plain_with_warning(n, plain);
      const Words x = exact_words(n, 0);
      const Words y = exact_words(n, 1);
      return rebuilt(n, {bit_by_bit(x.high, y.high, builtin), bit_by_bit(x.low, y.low, builtin)});
    });
  }
}

}  // namespace onnx2expr::importer

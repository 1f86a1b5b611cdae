#include "importer/graph/drift.h"

#include "importer/builder/builder.h"
#include "importer/data/number_formats.h"
#include "importer/graph/padding.h"

namespace onnx2expr::importer {

bool is_wide(const Value& x) { return is_integer(x.dtype()) && info(x.dtype()).bits == 64; }

bool may_pass_doubles(const Value& x) {
  return is_wide(x) && x.builder().range_of(x).magnitude() > largest_exact;
}

Value largest_of(const Value& x) {
  return reshape(reduce(x, Aggregator::max, axes_between(0, x.rank())), {});
}

std::optional<Value> drift_of(const Item& item, Read read) {
  std::optional<Value> earlier = item.drift ? std::optional(item.drift->bound) : std::nullopt;
  const Value& x = item.tensor();
  if ((item.wide && read == Read::words) || x.is_constant() || !may_pass_doubles(x)) return earlier;
  const Value size = largest_of(map(x, DType::float64, [](const Scalar& a) {
    return select(fabs(a) >= largest_exact, fabs(a), 0);
  }));
  // Past the ends of its type, ONNX would have wrapped a result around.
  const double end = item.drift ? highest(x.dtype()) : infinity;
  return either_overflow(
      earlier, map(size, [&](const Scalar& a) { return select(a < end, a / largest_exact, a); }));
}

std::optional<Drift> common_drift(std::span<const Item* const> items) {
  std::optional<Drift> common;
  for (const Item* item : items) {
    if (!item->drift) continue;
    common = common ? Drift{*either_overflow(common->bound, item->drift->bound),
                            common->may_be_small || item->drift->may_be_small}
                    : *item->drift;
  }
  return common;
}

std::optional<Value> lacks_leading_digits(const Item& item) {
  constexpr double tolerance = 0x1p-17;
  const std::optional<Value> drift = item.drift ? drift_of(item) : std::nullopt;
  if (!drift) return std::nullopt;
  const Value size = map(cast(item.tensor(), DType::float64), Builtin::fabs);
  return any_of(compare(Builtin::greater, *drift,
                        (item.drift->may_be_small ? size : largest_of(size)) * tolerance));
}

}  // namespace onnx2expr::importer

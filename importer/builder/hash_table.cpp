// A perfect hash in two steps: a key's bucket has a factor, and that factor gives the key a slot
// that no other has. It needs only dense constants, which are small and right in both engines.

#include "importer/builder/hash_table.h"

#include <cmath>
#include <numbers>
#include <ranges>

#include "importer/builder/builder.h"

namespace onnx2expr::importer {
namespace {

constexpr double golden = std::numbers::phi - 1;
constexpr int tries_for_bucket = 20'000;

/// Half the binary exponent, about. The offset keeps round numbers away from the steps.
Scalar unrounded_scale(const Scalar& key) {
  return (log(fabs(key)) * (0.5 / std::numbers::ln2)) + 0.3;
}
Scalar scale_of(const Scalar& key) {
  return select(key * 0 + not_equal(key, 0) > 0, floor(unrounded_scale(key)), 0);
}

/// The digits of a key, with 26 or so before the point. One power of two could overflow.
Scalar digits_of(const Scalar& key, const Scalar& scale) {
  const Scalar shift = 13 - scale;
  return call(Builtin::ldexp, call(Builtin::ldexp, key, shift), shift);
}

/// A positive number that depends on every digit, and that is far from any other key's.
Scalar mixed(const Scalar& digits, const Scalar& scale, double salt) {
  const Scalar sum = (digits * salt) + ((digits - floor(digits)) * 0x1p26) + (scale * 1001.7);
  return select(fabs(digits) < 0x1p29, sum + 300000000.618, 1);
}

Scalar place_in(const Scalar& product, std::size_t size) {
  return floor((product - floor(product)) * static_cast<double>(size));
}

struct HashTable {
  HashTable(const std::vector<double>& keys, double with_salt)
      : salt(with_salt), factors((keys.size() / 3) + 1, 1), slots((keys.size() * 9 / 8) + 1, -1) {
    std::vector<std::vector<std::pair<double, std::int64_t>>> buckets(factors.size());
    for (std::int64_t i = 0; const double key : keys) {
      const Scalar scale = scale_of(key);
      const double mix = mixed(digits_of(key, scale), scale, salt).number();
      buckets[index_in(mix * golden, buckets.size())].emplace_back(mix, i++);
    }
    // The largest go first, while there is most room.
    std::multimap<std::size_t, std::size_t, std::greater<>> by_size;
    for (std::size_t i = 0; i < buckets.size(); ++i) by_size.emplace(buckets[i].size(), i);
    is_complete = std::ranges::all_of(std::views::values(by_size),
                                      [&](std::size_t i) { return place(buckets[i], factors[i]); });
  }

  static std::size_t index_in(double product, std::size_t size) {
    return static_cast<std::size_t>(place_in(product, size).number());
  }

  bool place(const std::vector<std::pair<double, std::int64_t>>& bucket, double& factor) {
    std::vector<std::size_t> taken;
    for (int i = 1; i <= tries_for_bucket; ++i) {
      factor = static_cast<float>(0.5 + (std::fmod(i * std::numbers::sqrt2, 1) / 2));
      for (const auto& [mix, key] : bucket) {
        const std::size_t slot = index_in(mix * factor, slots.size());
        if (slots[slot] >= 0) break;
        slots[taken.emplace_back(slot)] = key;
      }
      if (taken.size() == bucket.size()) return true;
      for (const std::size_t slot : std::exchange(taken, {})) slots[slot] = -1;
    }
    return false;
  }

  double salt;
  std::vector<double> factors;
  Ints slots;  ///< The number of each one's key, or -1.
  bool is_complete = false;
};

/// The engines' logarithms may differ in their last digit.
bool has_certain_scale(double key) {
  const double scale = unrounded_scale(key).number();
  return key == 0 || std::abs(scale - std::round(scale)) > 1e-11;
}

Value slot_of(const Value& key, const HashTable& table) {
  const Value scale = map(key, scale_of);
  const Value mix =
      exact(join(join(key, scale, DType::float64, digits_of), scale, DType::float64,
                 [&](const Scalar& a, const Scalar& b) { return mixed(a, b, table.salt); }));
  const Value bucket = map(mix, DType::int64, [&](const Scalar& a) {
    return place_in(a * golden, table.factors.size());
  });
  const Value factor = take(key.builder().vector(table.factors, DType::float32), 0, bucket);
  return exact(join(mix, factor, DType::int64, [&](const Scalar& a, const Scalar& b) {
    return place_in(a * b, table.slots.size());
  }));
}

}  // namespace

std::optional<Value> look_up_by_hash(const Value& x,
                                     const std::map<double, std::int64_t>& positions,
                                     const Value& values) {
  const auto listed = std::views::keys(positions);
  const std::vector<double> keys(listed.begin(), listed.end());
  if (!std::ranges::all_of(keys, has_certain_scale)) return std::nullopt;
  for (const double salt :
       {golden, std::numbers::inv_sqrt3, std::numbers::ln2, std::numbers::inv_pi}) {
    const HashTable table(keys, salt);
    if (!table.is_complete) continue;
    std::vector<double> slot_keys;
    Ints slot_values;
    for (const std::int64_t key : table.slots) {
      slot_keys.push_back(key < 0 ? 0 : keys[key]);
      slot_values.push_back(key < 0 ? values.size() - 1 : positions.at(keys[key]));
    }
    slot_values.push_back(values.size() - 1);
    const Value key =
        cast(exact(x.dtype() == DType::string ? x.with_dtype(DType::float64) : x), DType::float64);
    const Value slot = slot_of(key, table);
    const Value is_known =
        compare(Builtin::equal, take(x.builder().vector(slot_keys, DType::float64), 0, slot), key);
    const Value found = join(is_known, slot, DType::int64, [&](const Scalar& a, const Scalar& b) {
      return select(a, b, static_cast<double>(table.slots.size()));
    });
    return take(select_positions(values, 0, slot_values), 0, found);
  }
  return std::nullopt;
}

}  // namespace onnx2expr::importer

#include <cmath>
#include "importer/ops/common.h"
#include "importer/ops/operators.h"

namespace onnx2expr::importer {
namespace {

Value exclusive_or(const Value& x, const Value& y) { return bit_by_bit(x, y, Builtin::not_equal); }

Value rotated_left(const Value& x, int distance) {
  const double unit = std::ldexp(1, 32 - distance);
  return map(
      x, [&](const Scalar& a) { return ((a % unit) * std::ldexp(1, distance)) + floor(a / unit); });
}

/// Austin Appleby's MurmurHash3 for x86, with 32 bits, of the bytes of an integer.
Value murmur_hash(Node& n) {
  const Value& x = n.input(0);
  if (!is_integer(x.dtype()) || info(x.dtype()).bits < 32) {
    throw unsupported("ranking expressions cannot read the bytes of a {}", to_string(x.dtype()))
        .with_hint("hash the value before it is fed, and --bind the node's output to that field");
  }
  Values blocks = {cast(x, DType::uint32)};
  if (info(x.dtype()).bits == 64) {
    const Words words = exact_words(n, 0);
    blocks = {words.low, words.high};
  }
  Value hash = blocks[0].like(static_cast<std::uint32_t>(n.integer("seed", 0)));
  for (const Value& block : blocks) {
    const Value mixed = rotated_left(block * 0xcc9e2d51, 15) * 0x1b873593;
    hash = (rotated_left(exclusive_or(hash, mixed), 13) * 5) + 0xe6546b64;
  }
  const auto folded = [](const Value& h, double unit) { return exclusive_or(h, h / unit); };
  hash = exclusive_or(hash, hash.like(info(x.dtype()).bits / 8.0));
  hash = folded(folded(folded(hash, 0x1p16) * 0x85ebca6b, 0x1p13) * 0xc2b2ae35, 0x1p16);
  return cast(hash, n.flag("positive", true) ? DType::uint32 : DType::int32);
}

}  // namespace

void add_hashing(Registry& registry) {
  registry.domain(microsoft_domain).cellwise("MurmurHash3", 1, murmur_hash);
}

}  // namespace onnx2expr::importer

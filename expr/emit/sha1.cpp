// After FIPS 180-4. It guards no secret, so it is not worth linking a cryptography library.
#include "expr/emit/sha1.h"

#include <array>
#include <bit>
#include <string>

namespace onnx2expr::expr {
namespace {

using State = std::array<std::uint32_t, 5>;
constexpr std::size_t block_size = 64;

void absorb(State& state, std::string_view block) {
  std::array<std::uint32_t, 80> words{};
  for (std::size_t i = 0; i < block_size; ++i)
    words[i / 4] = (words[i / 4] << 8U) | static_cast<unsigned char>(block[i]);
  for (std::size_t i = 16; i < words.size(); ++i)
    words[i] = std::rotl(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);

  State next = state;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto [a, b, c, d, e] = next;
    const std::uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999U
                                : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1U
                                : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdcU
                                         : (b ^ c ^ d) + 0xca62c1d6U;
    next = {std::rotl(a, 5) + mixed + e + words[i], a, std::rotl(b, 30), c, d};
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += next[i];
}

}  // namespace

std::uint64_t sha1_prefix(std::string_view text) {
  std::string padded = std::string(text) + '\x80';
  while ((padded.size() + 8) % block_size != 0) padded += '\0';
  const std::uint64_t bits = std::uint64_t{8} * text.size();
  for (unsigned shift = 64; shift > 0; shift -= 8) padded += static_cast<char>(bits >> (shift - 8));

  State state = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  for (std::size_t start = 0; start < padded.size(); start += block_size)
    absorb(state, std::string_view(padded).substr(start, block_size));
  return (std::uint64_t{state[0]} << 32U) | state[1];
}

}  // namespace onnx2expr::expr

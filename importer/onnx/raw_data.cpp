#include "importer/onnx/raw_data.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <ranges>

#include "expr/base/error.h"

namespace onnx2expr::importer {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores tensors little-endian");

double small_float(std::uint64_t bits, DType dtype) {
  const DTypeInfo& type = info(dtype);
  if (dtype == DType::float8e8m0) {
    return bits == 0xff ? not_a_number : std::ldexp(1, static_cast<int>(bits) - 127);
  }
  const std::uint64_t sign = std::uint64_t{1} << (type.bits - 1);
  const bool is_fnuz = dtype == DType::float8e4m3fnuz || dtype == DType::float8e5m2fnuz;
  if (is_fnuz && bits == sign) return not_a_number;
  const std::uint64_t one = std::uint64_t{1} << type.format.mantissa_bits;
  const std::uint64_t mantissa = bits % one;
  const auto exponent = static_cast<int>(bits % sign / one);
  double size =
      std::ldexp(static_cast<double>(exponent == 0 ? mantissa : one + mantissa),
                 std::max(exponent - 1, 0) + type.format.min_exponent - type.format.mantissa_bits);
  if (size > type.format.max) {
    size = type.format.has_infinity && mantissa == 0 ? infinity : not_a_number;
  }
  return bits >= sign ? -size : size;
}

/// The number that the low bits of `word` encode.
Scalar from_bits(std::uint64_t word, DType dtype) {
  const int bits = info(dtype).bits;
  if (bits < 64) word %= std::uint64_t{1} << bits;
  if (dtype == DType::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  if (dtype == DType::float64) return std::bit_cast<double>(word);
  if (dtype == DType::boolean) return word == 0 ? 0 : 1;
  return is_float(dtype) ? small_float(word, dtype) : Scalar::integer(word);
}

/// Types of under a byte are packed, with the first cell in the low bits.
int cells_per_word(DType dtype) { return std::max(8 / info(dtype).bits, 1); }

std::uint64_t small_float_bits(double value, DType dtype) {
  const std::uint64_t sign = std::uint64_t{1} << (info(dtype).bits - 1);
  if (std::isnan(value)) return std::isnan(small_float(sign, dtype)) ? sign : (2 * sign) - 1;
  // The patterns without a sign are in ascending order, with NaN last.
  const auto patterns = std::views::iota(
      std::uint32_t{1}, static_cast<std::uint32_t>(dtype == DType::float8e8m0 ? 2 * sign : sign));
  const auto above = std::ranges::partition_point(
      patterns, [&](std::uint32_t bits) { return small_float(bits, dtype) <= std::fabs(value); });
  const auto bits = static_cast<std::uint64_t>(above - patterns.begin());
  return value < 0 && bits > 0 ? bits + sign : bits;
}

std::uint64_t to_bits(const Scalar& cell, DType dtype) {
  if (dtype == DType::float32)
    return std::bit_cast<std::uint32_t>(static_cast<float>(cell.number()));
  if (dtype == DType::float64) return std::bit_cast<std::uint64_t>(cell.number());
  return is_float(dtype) ? small_float_bits(cell.number(), dtype)
                         : static_cast<std::uint64_t>(cell.to_integer());
}

}  // namespace

Array from_words(DType dtype, const Shape& shape, std::int64_t words,
                 const std::function<std::uint64_t(std::int64_t)>& word_at) {
  const int packed = cells_per_word(dtype);
  const std::int64_t needed = (cell_count(shape) + packed - 1) / packed;
  if (words != needed) {
    throw invalid("its shape {} needs {} values, but it holds {}", to_string(shape), needed, words);
  }
  Array array(dtype, shape);
  for (std::int64_t i = 0; i < array.size(); ++i) {
    const std::uint64_t word = word_at(i / packed);
    array.set(i, from_bits(word >> (i % packed * info(dtype).bits), dtype));
  }
  return array;
}

std::int64_t raw_data_size(DType dtype, const Shape& shape) {
  return ((cell_count(shape) * info(dtype).bits) + 7) / 8;
}

Array from_raw_data(DType dtype, const Shape& shape, std::string_view bytes) {
  if (std::ssize(bytes) != raw_data_size(dtype, shape)) {
    throw invalid("its shape {} needs {} bytes, but it holds {}", to_string(shape),
                  raw_data_size(dtype, shape), bytes.size());
  }
  if (dtype == DType::float32 && !bytes.empty()) {
    Array array(dtype, shape);
    std::memcpy(std::get<std::vector<float>>(array.cells).data(), bytes.data(), bytes.size());
    return array;
  }
  const std::int64_t width = std::max(info(dtype).bits / 8, 1);
  return from_words(dtype, shape, std::ssize(bytes) / width, [&](std::int64_t i) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + (i * width), static_cast<std::size_t>(width));
    return word;
  });
}

std::string to_raw_data(const Array& array) {
  const std::int64_t bits = info(array.dtype).bits;
  std::string bytes(static_cast<std::size_t>(raw_data_size(array.dtype, array.shape)), '\0');
  for (std::int64_t i = 0; i < array.size(); ++i) {
    const std::uint64_t word = to_bits(array.at(i), array.dtype);
    char& first = bytes[i * bits / 8];
    if (bits >= 8) {
      std::memcpy(&first, &word, static_cast<std::size_t>(bits / 8));
    } else {
      first = static_cast<char>(first | ((word % (1U << bits)) << (i * bits % 8)));
    }
  }
  return bytes;
}

}  // namespace onnx2expr::importer

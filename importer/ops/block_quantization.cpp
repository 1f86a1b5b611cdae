#include <cmath>
#include "importer/ops/operators.h"
#include "importer/ops/quantized.h"

namespace onnx2expr::importer {
namespace {

// Weights of a few bits, with a scale for each block of them. They become plain weights here.

// The values of the two codes of bitsandbytes: a float of 4 bits, and the normal distribution's
// quantiles.
constexpr std::array<double, 8> fp4_sizes = {0,       1 / 192.0, 2 / 3.0, 1,
                                             1 / 3.0, 1 / 2.0,   1 / 6.0, 1 / 4.0};
constexpr std::array<double, 16> nf4_values = {
    -1,        -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0,
    0.0795803, 0.1609302,  0.2461123,   0.33791524,  0.44070983,  0.562617,    0.72295684,   1};

std::int64_t positive(const Node& n, std::string_view attribute,
                      std::optional<std::int64_t> fallback = {}) {
  const std::int64_t value = n.integer(attribute, fallback);
  if (value < 1 || value > INT32_MAX)
    throw invalid("its attribute '{}' cannot be {}", attribute, value);
  return value;
}

int bits_of(const Node& n) {
  const std::int64_t bits = n.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    throw unsupported("codes of {} bits are not supported, only of 2, 4 and 8", bits);
  return static_cast<int>(bits);
}

std::int64_t blocks_in(std::int64_t size, std::int64_t block) { return (size + block - 1) / block; }

/// The codes in each byte, the lowest first, along a new last axis.
Value codes_in(const Value& bytes, int bits) {
  std::vector<double> places;
  for (int shift = 0; shift < 8; shift += bits) places.push_back(std::ldexp(1, shift));
  return join(
      unsqueeze(bytes, {-1}), bytes.builder().vector(places, DType::uint8), DType::uint8,
      [&](const Scalar& a, const Scalar& place) { return floor(a / place) % std::ldexp(1, bits); });
}

/// The first `count` codes along the last axis.
Value unpacked(const Value& bytes, int bits, std::int64_t count) {
  Shape shape = bytes.shape();
  if (shape.empty() || shape.back() * (8 / bits) < count)
    throw invalid("it has too few bytes for {} codes", count);
  shape.back() *= 8 / bits;
  return slice(reshape(codes_in(bytes, bits), shape), -1, 0, count);
}

/// A parameter of each block, for each of `size` cells.
Value for_each_code(const Value& parameter, std::int64_t axis, std::int64_t block,
                    std::int64_t size) {
  if (parameter.dim(axis) != blocks_in(size, block))
    throw invalid("it has {} parameters for {} blocks", parameter.dim(axis),
                  blocks_in(size, block));
  return slice(repeat_each(parameter, axis, std::min(block, size)), axis, 0, size);
}

Value matmul_n_bits(Node& n) {
  const int bits = bits_of(n);
  const std::int64_t inputs = positive(n, "K");
  const std::int64_t outputs = positive(n, "N");
  const std::int64_t block = positive(n, "block_size");
  const auto rows = [&](const Value& x) { return reshape(x, {outputs, x.size() / outputs}); };
  const auto spread_out = [&](const Value& parameter) {
    return n.has_input(4)
               ? take(parameter, 1,
                      from_end(slice(flatten(n.input(4)), 0, 0, inputs), parameter.dim(1)))
               : for_each_code(parameter, 1, block, inputs);
  };
  Value zero_points = n.input(1).like(std::ldexp(1, bits - 1));
  if (const std::optional<Value> given = n.optional_input(3))
    zero_points = spread_out(is_float(given->dtype())
                                 ? rows(*given)
                                 : unpacked(rows(*given), bits, blocks_in(inputs, block)));
  if (n.integer("accuracy_level", 0) == 4) {
    n.warn(
        "with accuracy_level 4, ONNX Runtime may round the input to 8 bits; here it stays as it "
        "is, so scores differ in the third digit");
  }
  const Value weights =
      Quantized{unpacked(rows(n.input(1)), bits, inputs), spread_out(rows(n.input(2))), zero_points}
          .real();
  const Value product = matmul(n.input(0), transpose(weights, {1, 0}));
  return n.has_input(5) ? product + n.input(5) : product;
}

Value matmul_bits_and_bytes(Node& n) {
  const Shape shape = {positive(n, "N"), positive(n, "K")};
  const std::int64_t cells = cell_count(shape);
  if (n.input(1).size() != blocks_in(cells, 2))
    throw invalid("it has {} bytes for {} codes", n.input(1).size(), cells);
  std::vector<double> values(nf4_values.begin(), nf4_values.end());
  for (std::size_t code = 0; !n.flag("quant_type") && code < values.size(); ++code)
    values[code] = fp4_sizes.at(code % 8) * (code < 8 ? 1 : -1);
  const Value codes = slice(flatten(flip(codes_in(flatten(n.input(1)), 4), 1)), 0, 0, cells);
  const Value scales = for_each_code(flatten(n.input(2)), 0, positive(n, "block_size"), cells);
  const Value weights =
      reshape(scales * take(n.builder().vector(values, scales.dtype()), 0, codes), shape);
  return matmul(n.input(0), n.flag("transB", true) ? transpose(weights, {1, 0}) : weights);
}

Value gather_block_quantized(Node& n) {
  const bool is_packed = n.input(0).dtype() == DType::uint8;
  const int bits = bits_of(n);
  const Value codes =
      is_packed ? unpacked(n.input(0), bits, n.input(0).dim(-1) * (8 / bits)) : n.input(0);
  const std::int64_t axis = n.integer("quantize_axis", 1);
  const auto spread_out = [&](const Value& parameter) {
    return for_each_code(parameter, axis, positive(n, "block_size", 128), codes.dim(axis));
  };
  Value zero_points = codes.like(is_packed ? std::ldexp(1, bits - 1) : 0);
  if (const std::optional<Value> given = n.optional_input(3)) {
    zero_points = spread_out(is_packed ? unpacked(*given, bits, n.input(2).dim(-1)) : *given);
    if (is_packed && n.input(2).dim(-1) % (8 / bits) != 0) {
      n.warn(
          "a row's zero points end within a byte, and ONNX Runtime 1.24 then misreads those of "
          "later rows; here each row starts at a new byte, as specified, so scores may differ");
    }
  }
  const Value table = Quantized{codes, spread_out(n.input(2)), zero_points}.real();
  const std::int64_t gathered = n.integer("gather_axis", 0);
  return take(table, gathered,
              from_end(n.index_input(1, table.dim(gathered)), table.dim(gathered)));
}

}  // namespace

void add_block_quantization(Registry& registry) {
  Registry::Domain ops = registry.domain(microsoft_domain);
  ops.add("MatMulNBits", 1, matmul_n_bits);
  ops.add("MatMulBnb4", 1, matmul_bits_and_bytes);
  ops.add("GatherBlockQuantized", 1, gather_block_quantized);
}

}  // namespace onnx2expr::importer

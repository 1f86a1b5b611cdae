// The operators of com.microsoft, against ONNX Runtime.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

constexpr Tolerance layer_tolerance{.relative = 1e-4, .absolute = 1e-5};

template <typename Make>
std::vector<Arrays> seeded_rows(unsigned count, Make make) {
  std::vector<Arrays> rows;
  for (unsigned seed = 1; seed <= count; ++seed) rows.push_back(make(seed));
  return rows;
}

std::string bytes(std::string_view name, const Shape& shape, unsigned seed = 1) {
  return integer_weights(name, DType::uint8, shape, 0, 255, seed);
}

}  // namespace

TEST_CASE("QLinear operators give ONNX Runtime's bytes, on ties too") {
  // Scales that are powers of two, and an odd zero point, tell the ways of rounding apart.
  const auto [dtype, scales] = GENERATE(table<DType, std::string>(
      {{DType::uint8, "float sa = {0.25}, float sb = {0.125}, float sc = {0.5}"},
       {DType::int8, "float sa = {0.0371}, float sb = {0.0193}, float sc = {0.0617}"}}));
  const std::string type(to_string(dtype));
  const Source source = model_of_lines(
      fmt::format("{0}[1,4,2,8] a, {0}[1,4,2,8] b", type),
      {scales, "float unit = {0.00390625}", "float coarse = {8}",
       fmt::format("{0} za = {{101}}, {0} zb = {{20}}, {0} zc = {{57}}, {0} low = {{{1}}}", type,
                   lowest(dtype)),
       integer_weights("w", dtype, {3, 8, 2, 1}, 0, 60),
       integer_weights("pick", DType::boolean, {8}, 0, 1)},
      R"(
      sum = com.microsoft.QLinearAdd(a, sa, za, b, sb, zb, sc, zc)
      
      product = com.microsoft.QLinearMul(a, sa, za, b, sb, zb, coarse, zc)
      squashed = com.microsoft.QLinearSigmoid(a, sa, za, unit, low)
      leaky = com.microsoft.QLinearLeakyRelu <alpha = 0.25> (a, sa, za, sc, zc)
      shares = com.microsoft.QLinearSoftmax <opset = 13, axis = 1> (a, sb, za, unit, low)
      old_shares = com.microsoft.QLinearSoftmax <opset = 11, axis = 2> (a, sb, za, unit, low)
      both = com.microsoft.QLinearConcat <axis = 2> (sc, zc, a, sa, za, b, sb, zb)
      either = com.microsoft.QLinearWhere(pick, a, sa, za, b, sb, zb, sc, zc)
      pooled = com.microsoft.QLinearAveragePool <kernel_shape = [2, 2], pads = [0, 1, 0, 0]> (a, sa, za, sc, zc)
      mean = com.microsoft.QLinearGlobalAveragePool(a, sa, za, sb, zc)
      last_mean = com.microsoft.QLinearGlobalAveragePool <channels_last = 1> (a, sa, za, sb, zc)
      best = com.microsoft.NhwcMaxPool <kernel_shape = [2, 2]> (a)
      convolved = com.microsoft.QLinearConv <channels_last = 1> (a, sa, za, w, sb, zb, coarse, zc)
      real = com.microsoft.DequantizeLinear(a, sa, za)
      again = com.microsoft.QuantizeLinear(real, sc, zc))");
  const auto low = static_cast<int>(lowest(dtype));
  const auto make = [&](unsigned seed) {
    return Arrays{{"a", some_integers(dtype, {1, 4, 2, 8}, low, low + 255, seed)},
                  {"b", some_integers(dtype, {1, 4, 2, 8}, low, low + 255, seed + 100)}};
  };
  CHECK(against_runtime(source, seeded_rows(6, make), no_tolerance) == "");
}

TEST_CASE("Products and layers with quantised weights agree with ONNX Runtime") {
  const Source source =
      model_of_lines("float[3,1,4] x, int32[1] steps",
                     {bytes("w", {4, 8}), bytes("r", {1, 2, 8}, 2), bytes("zeros", {8}, 3),
                      bytes("heads", {4, 12}), weights("bias", {8}), weights("head_bias", {12}),
                      "float s = {0.01}", "uint8 z = {120}", "float[1] s1 = {0.01}",
                      "uint8[1] z1 = {120}", "int64[1] first = {0}",
                      "float[8] scales = {0.01, 0.02, 0.03, 0.04, 0.01, 0.02, 0.03, 0.04}"},
                     R"(
      plain = com.microsoft.DynamicQuantizeMatMul(x, w, s)
      columns = com.microsoft.DynamicQuantizeMatMul(x, w, scales, zeros, bias)
      _q, _s, _z = DynamicQuantizeLinear(x)
      real = com.microsoft.MatMulIntegerToFloat(_q, w, _s, scales, _z, zeros, bias)
      _row = Transpose <perm = [1, 0, 2]> (_q)
      attended = com.microsoft.QAttention <num_heads = 2> (_row, heads, head_bias, _s, s, steps, _z, z)
      _w = Unsqueeze(w, first)
      all, h, c = com.microsoft.DynamicQuantizeLSTM <hidden_size = 2> (x, _w, r, "", steps, "", "", "", s1, z1, s1, z1))");
  const auto make = [](unsigned seed) {
    return Arrays{{"x", some_floats({3, 1, 4}, seed)},
                  {"steps", array(DType::int32, {1}, {1.0 * seed})}};
  };
  CHECK(against_runtime(source, seeded_rows(3, make), layer_tolerance) == "");
}

TEST_CASE("Weights in blocks of a few bits are unpacked as ONNX Runtime does") {
  // 40 inputs leave the third block half empty, and three zero points half a byte.
  const Source source =
      model_of_lines("float[2,40] x, int64[2] ids",
                     {bytes("w2", {3, 3, 4}), bytes("w4", {3, 3, 8}), bytes("w8", {3, 3, 16}),
                      bytes("z4", {3, 2}, 2), bytes("z8", {3, 3}, 3), weights("s", {3, 3}),
                      weights("real_zeros", {3, 3}, 2), weights("bias", {3}), bytes("codes", {60}),
                      weights("sizes", {8}), bytes("t4", {3, 24}), bytes("t8", {3, 48}),
                      bytes("wide", {3, 32}), weights("s4", {3, 4})},
                     R"(
      two = com.microsoft.MatMulNBits <K = 40, N = 3, bits = 2, block_size = 16> (x, w2, s)
      four = com.microsoft.MatMulNBits <K = 40, N = 3, bits = 4, block_size = 16> (x, w4, s)
      shifted = com.microsoft.MatMulNBits <K = 40, N = 3, bits = 4, block_size = 16> (x, w4, s, z4, "", bias)
      unpacked = com.microsoft.MatMulNBits <K = 40, N = 3, bits = 4, block_size = 16> (x, w4, s, real_zeros)
      eight = com.microsoft.MatMulNBits <K = 40, N = 3, bits = 8, block_size = 16> (x, w8, s, z8)
      fp4 = com.microsoft.MatMulBnb4 <K = 40, N = 3, block_size = 16, quant_type = 0> (x, codes, sizes)
      nf4 = com.microsoft.MatMulBnb4 <K = 40, N = 3, block_size = 16, quant_type = 1> (x, codes, sizes)
      rows = com.microsoft.GatherBlockQuantized <block_size = 16> (t4, ids, s)
      shifted_rows = com.microsoft.GatherBlockQuantized <block_size = 16> (wide, ids, s4, z4)
      byte_rows = com.microsoft.GatherBlockQuantized <block_size = 16, bits = 8> (t8, ids, s))",
                     21);
  CHECK(against_runtime(source, {{{"x", some_floats({2, 40})}, {"ids", integers({2, -3})}}},
                        layer_tolerance) == "");
  CHECK_HAS(remarks(model_of_lines("float[1,16] x", {bytes("w", {1, 1, 8}), weights("s", {1})},
                                   "y = com.microsoft.MatMulNBits <K = 16, N = 1, block_size = 16, "
                                   "accuracy_level = 4> (x, w, s)")),
            "accuracy_level 4");
  CHECK_HAS(refusal(model_of_lines(
                "float[1,32] x", {bytes("w", {1, 1, 8}), weights("s", {1})},
                "y = com.microsoft.MatMulNBits <K = 32, N = 1, block_size = 16> (x, w, s)")),
            "4: ");
}

TEST_CASE("Each row of packed zero points starts at a new byte") {
  const auto table_of = [](std::int64_t bits) {
    return model_of_lines(
        "int64[1] id",
        {integer_weights("t", DType::uint8, {2, 2 * bits}, 0, 0, 1), "float[2,1] s = {1, 1}",
         "uint8[2,1] z = {1, 3}"},
        fmt::format("_row = com.microsoft.GatherBlockQuantized <block_size = 16, bits = {}> "
                    "(t, id, s, z)\ny = ReduceSum <keepdims = 0> (_row)",
                    bits));
  };
  CHECK(against(table_of(4), {{"id", integers({1})}}, {{"y", floats({}, {16 * -3})}}) == "");
  CHECK_HAS(remarks(table_of(4)), "each row starts at a new byte");
  CHECK(!has(remarks(table_of(8)), "new byte"));
}

TEST_CASE("The fusions of the transformer optimiser agree with ONNX Runtime") {
  const Source source = model_of_lines("int32[1,3] ids, int32[1,3] mask",
                                       {weights("words", {5, 4}),
                                        weights("places", {4, 4}, 2),
                                        weights("kinds", {2, 4}, 3),
                                        weights("g", {4}, 4),
                                        weights("b", {4}, 5),
                                        weights("w", {4, 12}, 6),
                                        weights("bias", {12}, 7),
                                        weights("extra", {1, 2, 3, 3}, 8),
                                        weights("past", {2, 1, 2, 2, 2}, 9),
                                        weights("old", {1, 2, 2, 2}, 10),
                                        weights("cosines", {5, 2}, 11),
                                        weights("sines", {5, 2}, 12),
                                        weights("kernel", {2, 3, 2}, 13),
                                        bytes("qwords", {5, 4}),
                                        bytes("qplaces", {4, 4}, 2),
                                        bytes("qg", {4}, 3),
                                        bytes("qb", {4}, 4),
                                        "float s = {0.01}",
                                        "uint8 z = {120}",
                                        "int32[2] end_start = {3, 1}",
                                        "int64[1] second = {1}",
                                        "int32[1,3] order = {2, 0, 3}"},
                                       R"(
      x, length, sum = com.microsoft.EmbedLayerNormalization(ids, mask, words, places, kinds, g, b, mask)
      moved, _none = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", g, b, "", order)
      coarse, count = com.microsoft.QEmbedLayerNormalization(ids, "", qwords, qplaces, "", qg, qb, mask, s, s, "", s, s, z, z, "", z, z)
      by_length = com.microsoft.Attention <num_heads = 2> (x, w, bias, length)
      by_flags = com.microsoft.Attention <num_heads = 2, scale = 0.3, mask_filter_value = -3.0> (x, w, bias, mask, "", extra)
      by_ends = com.microsoft.Attention <num_heads = 2, qkv_hidden_sizes = [2, 2, 8]> (x, w, bias, end_start)
      causal, present = com.microsoft.Attention <num_heads = 2, unidirectional = 1> (x, w, bias, "", past)
      crossed = com.microsoft.MultiHeadAttention <num_heads = 2> (x, sum, moved, bias, mask, extra)
      cached, keys, values = com.microsoft.MultiHeadAttention <num_heads = 2, unidirectional = 1> (x, sum, moved, "", "", "", old, old)
      _at = Cast <to = 7> (ids)
      turned = com.microsoft.RotaryEmbedding(x, _at, cosines, sines)
      woven = com.microsoft.RotaryEmbedding <interleaved = 1> (x, second, cosines, sines)
      scaled = SimplifiedLayerNormalization <epsilon = 0.01> (sum, g)
      skipped = com.microsoft.SkipSimplifiedLayerNormalization <epsilon = 0.01> (x, sum, g, b)
      clipped = com.microsoft.FusedConv <activation = "Clip", activation_params = [-1.0, 2.0]> (x, kernel)
      leaky = com.microsoft.FusedConv <activation = "LeakyRelu", activation_params = [0.2]> (x, kernel)
      distances = com.microsoft.CDist <metric = "euclidean"> (words, places))");
  const auto row = [](const std::vector<double>& ids, const std::vector<double>& mask) {
    return Arrays{{"ids", array(DType::int32, {1, 3}, ids)},
                  {"mask", array(DType::int32, {1, 3}, mask)}};
  };
  CHECK(against_runtime(source, {row({4, 0, 2}, {1, 1, 0}), row({1, 1, 3}, {1, 1, 1})},
                        layer_tolerance) == "");
}

TEST_CASE("MurmurHash3 of integers is ONNX Runtime's, and that of text is refused with a remedy") {
  const Source source = model_of_lines("int32[4] a, int64[4] b", {}, R"(
      plain = com.microsoft.MurmurHash3 <positive = 1> (a)
      seeded = com.microsoft.MurmurHash3 <positive = 0, seed = -42> (a)
      wide = com.microsoft.MurmurHash3 <positive = 1, seed = 7> (b))");
  CHECK(against_runtime(source,
                        {{{"a", array(DType::int32, {4}, {0, -1, 2147483647, 123456})},
                          {"b", integers({0, -5, 0x1p53 - 1, 98765432101})}}},
                        no_tolerance) == "");
  CHECK_HAS(refusal(model("(string[1] s) => (y) { y = com.microsoft.MurmurHash3(s) }")),
            "hash the value before it is fed");
}

TEST_CASE(
    "Attention gives zeros to a query that may see no key, and aligns causality with the last "
    "key") {
  // With equal keys, attention is the mean of the values that a query sees.
  const Source source = model_of_lines(
      "bool[2,3] mask, int64[1] count",
      {"float[1,1,2,1] q = {1, 2}, float[1,1,3,1] k = {1, 1, 1}, float[1,1,3,1] v = {2, 4, 12}",
       "float[1,1,1,1] k0 = {1}, float[1,1,1,1] v0 = {30}"},
      R"(
      masked = Attention(q, k, v, mask)
      causal = Attention <is_causal = 1> (q, k, v)
      counted = Attention <is_causal = 1> (q, k, v, "", "", "", count)
      cached = Attention <is_causal = 1> (q, k, v, "", k0, v0))",
      24);
  const auto check = [&](double count, const std::vector<double>& counted) {
    const auto two = [](const std::vector<double>& cells) { return floats({1, 1, 2, 1}, cells); };
    CHECK(against(source,
                  {{"mask", array(DType::boolean, {2, 3}, {0, 0, 0, 1, 0, 1})},
                   {"count", integers({count})}},
                  {{"masked", two({0, 7})},
                   {"causal", two({2, 3})},
                   {"counted", two(counted)},
                   {"cached", two({16, 12})}}) == "");
  };
  check(3, {3, 6});
  check(1, {0, 2});
}

}  // namespace onnx2expr::test

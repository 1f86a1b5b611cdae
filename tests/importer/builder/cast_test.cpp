#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

Source cast_model(DType from, DType to, std::size_t size, int opset = 21,
                  const std::string& more = "") {
  return model(fmt::format("({}[{}] x) => (y) {{ y = Cast <to = {}{}> (x) }}", to_string(from),
                           size, static_cast<int>(to), more),
               opset);
}

std::string cast_faults(DType from, DType to, const std::vector<double>& cells,
                        const std::vector<double>& expected, int opset = 21,
                        const std::string& more = "") {
  const Shape shape = {std::ssize(cells)};
  return against(cast_model(from, to, cells.size(), opset, more),
                 {{"x", array(from, shape, cells)}}, {{"y", array(to, shape, expected)}},
                 no_tolerance);
}

}  // namespace

TEST_CASE("Cast to bool tests for zero, and to an integer truncates") {
  CHECK(cast_faults(DType::float32, DType::boolean, {0, -0.0, 1e-30, nan, -inf}, {0, 0, 1, 1, 1}) ==
        "");
  CHECK(cast_faults(DType::float32, DType::int64, {-2.9, -0.5, 0.5, 2.9, 3e9},
                    {-2, 0, 0, 2, 3e9}) == "");
  CHECK_HAS(expressions(cast_model(DType::float32, DType::boolean, 2)), "!= 0");
}

TEST_CASE("Cast to a narrower integer wraps, and to one that fits has no lambda") {
  CHECK(cast_faults(DType::int64, DType::int8, {200, -129, 127, 0x1p40 + 5}, {-56, 127, 127, 5}) ==
        "");
  CHECK(cast_faults(DType::int32, DType::uint16, {-1, 65536}, {65535, 0}) == "");
  CHECK(cast_faults(DType::int64, DType::int32, {0x1p31, -0x1p31 - 1}, {-0x1p31, 0x1p31 - 1}) ==
        "");
  CHECK(cast_faults(DType::int8, DType::uint4, {-1, 16, 9}, {15, 0, 9}) == "");
  for (const auto& [from, to] : {std::pair(DType::int8, DType::int64),
                                 {DType::boolean, DType::float32},
                                 {DType::int32, DType::int64}}) {
    CHECK(!has(expressions(cast_model(from, to, 2)), "f(a)"));
  }
}

TEST_CASE("Cast to a narrower float rounds to nearest even") {
  CHECK(cast_faults(DType::float64, DType::float32, {0.1, 1e300, 1 + 0x1p-24}, {0.1F, inf, 1}) ==
        "");
  CHECK(cast_faults(DType::float64, DType::float32, {0.1}, {0.1F}) == "");
  CHECK(cast_faults(DType::int64, DType::float32, {0x1p24 + 1, 0x1p24 + 3}, {0x1p24, 0x1p24 + 4}) ==
        "");
  CHECK(cast_faults(DType::float32, DType::float16,
                    {2049, 2051, 65519, 65520, -1e9, 0x1p-25, 0x1.8p-24, nan, inf},
                    {2048, 2052, 65504, inf, -inf, 0, 0x1p-23, nan, inf}) == "");
  CHECK(cast_faults(DType::float32, DType::bfloat16, {257, 259, 0x1.ffp127, 1.7},
                    {256, 260, inf, 1.703125}) == "");
  // Going through float would round twice.
  CHECK(cast_faults(DType::float64, DType::float16, {2049 + 0x1p-30, 1}, {2050, 1}) == "");
}

TEST_CASE("Every tie between two float16 numbers goes as in ONNX Runtime") {
  std::vector<double> ties;
  for (const int exponent : {-24, -23, -10, 5}) {
    for (int step = 1024; step < 2048; step += 3)
      ties.push_back(std::ldexp(step + 0.5, exponent) * (step % 5 == 0 ? -1 : 1));
  }
  CHECK(against_runtime(cast_model(DType::float32, DType::float16, ties.size()),
                        {{{"x", floats(ties)}}}, no_tolerance) == "");
}

TEST_CASE("Cast to float8 saturates as its opset says") {
  const std::vector<double> cells = {1e6, -inf, 17, nan};
  CHECK(cast_faults(DType::float32, DType::float8e4m3fn, cells, {448, -448, 16, nan}) == "");
  CHECK(cast_faults(DType::float32, DType::float8e4m3fn, cells, {nan, nan, 16, nan}, 21,
                    ", saturate = 0") == "");
  CHECK(cast_faults(DType::float32, DType::float8e5m2, cells, {inf, -inf, 16, nan}, 21,
                    ", saturate = 0") == "");
  CHECK(cast_faults(DType::float32, DType::float8e4m3fnuz, cells, {240, nan, 16, nan}, 23) == "");
  CHECK(cast_faults(DType::float32, DType::float8e4m3fnuz, cells, {240, -240, 16, nan}, 24) == "");
}

TEST_CASE("A scalar is rounded to float before a step function reads it") {
  // In double, 0.7f * 10 is just below 7.
  const Source source = model(
      "(float[1] x) => (y, z) <float ten = {10}, float seven = {7}> { p = Mul(x, ten) y = Cast <to "
      "= 7> (p) z = Less(p, seven) }");
  CHECK(against_runtime(source, {{{"x", floats({0.7})}}}, no_tolerance) == "");
  CHECK(!has(expressions(model("(float[1] x) => (y) { p = Mul(x, x) y = Exp(p) }")), "c[1]"));
}

TEST_CASE("Opset 1 names the type, and what Vespa lacks is refused by name") {
  CHECK(against(model(R"((float[2] x) => (y) { y = Cast <to = "INT32"> (x) })", 1),
                {{"x", floats({1.5, -1.5})}}, {{"y", integers({1, -1})}}) == "");
  CHECK_HAS(refusal(cast_model(DType::float32, DType::string, 1)),
            "3: m: 'y' (Cast, opset 21): cannot cast float to string");
  CHECK_HAS(refusal(cast_model(DType::string, DType::float32, 1)), "cannot cast string to float");
  CHECK_HAS(refusal(cast_model(DType::float32, DType::complex64, 1)), "complex64");
  CHECK_HAS(refusal(model("(float[1] x) => (y) { y = Cast <to = 99> (x) }")),
            "the element type 99 is unknown");
}

TEST_CASE("Integer division truncates, and Mod has the sign that is asked for") {
  const Source source = model(
      "(int64[4] a, int64[4] b) => (q, m, f) { q = Div(a, b) m = Mod(a, b) f = Mod <fmod = 1> (a, "
      "b) }");
  CHECK(against(source, {{"a", integers({7, -7, 7, -7})}, {"b", integers({2, 2, -2, -2})}},
                {{"q", integers({3, -3, -3, 3})},
                 {"m", integers({1, 1, -1, -1})},
                 {"f", integers({1, -1, 1, -1})}}) == "");
  CHECK(against_runtime(model("(int8[2] a, int8[2] b) => (q) { q = Div(a, b) }"),
                        {{{"a", array(DType::int8, {2}, {-128, -127})},
                          {"b", array(DType::int8, {2}, {-1, -1})}}}) == "");
}

TEST_CASE("32-bit products wrap around as in ONNX Runtime") {
  const Array ids = array(DType::int32, {3}, {123456789, -987654321, 2147483647});
  CHECK(against_runtime(model("(int32[3] x) => (y, z) <int32 prime = {1000003}> { y = Mul(x, "
                              "prime) z = Mul(x, x) }"),
                        {{{"x", ids}}}) == "");
}

TEST_CASE("Folding keeps all 64 bits, and an integer that Vespa would round is refused") {
  const char* graph =
      "(int64[1] x) => (y) <int64 big = {{9007199254740993}}, int64 near = {{9007199254740990}}> "
      "{{ d = Sub(big, near) y = Add(x, {}) }}";
  CHECK(against(model(fmt::format(fmt::runtime(graph), "d")), {{"x", integers({1})}},
                {{"y", integers({4})}}) == "");
  CHECK_HAS(refusal(model(fmt::format(fmt::runtime(graph), "big"))),
            "the integer 9007199254740993 does not fit a double");
  CHECK_HAS(
      refusal(model("() => (y) <int64[2] big = {1, 9007199254740993}> { y = Identity(big) }")),
      "does not fit a double");
}

}  // namespace onnx2expr::test

#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("A hash of 64 bits is exact, and wraps around as in ONNX Runtime") {
  const Source source = model_of_lines(
      "int64[6] a, int64[6] b",
      {"int64 k = {2654435761}, int64 golden = {-7046029254386353131}, int64 m = {97}, int64 minus "
       "= {-1000003}",
       "int64 large = {140737488355213}, int64 word = {4294967296}, int64 base = {31}",
       "uint64 shift = {29}, uint64 far = {40}, uint64 buckets = {1000}, uint64 odd = "
       "{13787848793156543929}"},
      R"(
      _h = Mul(a, k)
      bucket = Mod(_h, m)
      negative = Mod(_h, minus)
      wide = Mod(_h, large)
      _g = Mul(b, golden)
      _sum = Add(_h, _g)
      _size = Abs(_sum)
      crossed = Mod(_size, m)
      _gap = Sub(_h, _g)
      _opposite = Neg(_gap)
      _quotient = Div(_opposite, word)
      top = Mod(_quotient, m)
      low = Cast <to = 6> (_gap)
      _both = Mul(a, b)
      paired = Mod(_both, large)
      _small = Mul(a, base)
      _next = Add(_small, b)
      rolling = Mod(_next, m)
      same = Equal(_h, _sum)
      _u = Cast <to = 13> (_g)
      _down = BitShift <direction = "RIGHT"> (_u, shift)
      _mixed = BitwiseXor(_u, _down)
      _again = Mul(_mixed, odd)
      high = BitShift <direction = "RIGHT"> (_again, far)
      _up = BitShift <direction = "LEFT"> (_again, shift)
      spread = Mod(_up, buckets))");
  CHECK(against_runtime(source,
                        {{{"a", integers({12345679, 0, -1, 0x1p53 - 1, -0x1p53, 3474701533})},
                          {"b", integers({0, 7, -98765432101, 0x1p53 - 3, 1, 4294967295})}}},
                        no_tolerance) == "");
}

TEST_CASE("A truncated remainder of a hash has the sign of the hash") {
  // ONNX Runtime takes this one in doubles, so the values are Python's.
  const Source source = model_of_lines("int64[2] a", {"int64 k = {2654435761}, int64 m = {97}"},
                                       "_h = Mul(a, k)\ny = Mod <fmod = 1> (_h, m)");
  CHECK(against(source, {{"a", integers({12345679, -12345679})}}, {{"y", integers({48, -48})}},
                no_tolerance) == "");
}

TEST_CASE("The conversion warns where the last digits of a 64-bit value matter and may be lost") {
  const auto warns = [](const char* type, const std::string& nodes) {
    return has(remarks(model_of_lines(
                   fmt::format("{0}[1] a, {0}[1] b", type),
                   {"int64 m = {97}, int64 k = {2654435761}, float[3] table = {1, 2, 3}"},
                   "_a = Cast <to = 7> (a)\n_b = Cast <to = 7> (b)\n" + nodes)),
               "2^53");
  };
  for (const char* nodes :
       {"y = Mod(_a, m)", "y = Equal(_a, _b)", "y = Sub(_a, _b)", "y = BitwiseAnd(_a, m)",
        "y = Cast <to = 6> (_a)", "_h = Mul(_a, k)\ny = Mod(_h, m)"}) {
    CAPTURE(nodes);
    CHECK(warns("int64", nodes));
    CHECK_FALSE(warns("int32", nodes));
  }
  CHECK(warns("int32", "y = Mul(_a, k)"));
  CHECK(warns("int32", "_h = Mul(_a, k)\n_all = ReduceSum(_h)\ny = Mod(_all, m)"));
  for (const char* nodes : {"y = Gather(table, _a)", "y = Cast <to = 1> (_a)", "y = Equal(_a, m)"})
    CHECK_FALSE(warns("int64", nodes));
}

}  // namespace onnx2expr::test

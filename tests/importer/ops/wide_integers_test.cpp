#include "expr/syntax/scanner.h"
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
                        {{{"a", integers({12345679, 0, -1, 0x1p53 - 1, 1 - 0x1p53, 3474701533})},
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

TEST_CASE("A hit has no valid score just where a double has lost digits that the model needs") {
  // The expected values are those of Python's integers.
  const auto score = [](const std::string& nodes, const char* a, const char* b = "3") {
    const Source source = model(fmt::format(
        "(int64[1] a, int64[1] b) => (y) <int64 m = {{97}}, int64 k = {{2654435761}}, int64 day = "
        "{{86400000000000}},"
        " int64 thousand = {{1000}}, float[3] table = {{1, 2, 3}}> {{ {} y = Cast <to = 11> (r) }}",
        nodes));
    const expr::Program program = convert(source).program;
    const auto as_input = [](const char* number) {
      return expr::Tensor{expr::parse_type("tensor(d0[1])"), {std::stod(number)}};
    };
    return expr::Evaluator(program)
        .run({{"query(a)", as_input(a)}, {"query(b)", as_input(b)}})
        .at(program.score_function)
        .cells[0];
  };
  constexpr double invalid = -1e50;
  const char* largest = "9007199254740991";
  const char* beyond = "9007199254740993";
  const char* now = "1700000000000000123";
  for (const auto& [nodes, exact] : std::initializer_list<std::pair<const char*, double>>{
           {"r = Mod(a, m)", 31},
           {"r = BitwiseAnd(a, m)", 97},
           {"r = Cast <to = 6> (a)", -1},
           {"h = Mul(a, k) r = Mod(h, m)", 70},
           {"h = Sub(a, m) r = Mod(h, m)", 31},
           {"h = Concat <axis = 0> (a, b) s = ReduceSum(h) t = Sub(s, b) r = Mod(t, m)",
            invalid}}) {
    CAPTURE(nodes);
    CHECK(score(nodes, largest) == exact);
    CHECK(score(nodes, beyond) == invalid);
  }
  CHECK(score("r = Equal(a, b)", beyond, "9007199254740992") == invalid);
  CHECK(score("r = Less(b, a)", beyond, "9007199254740992") == invalid);
  CHECK(score("r = Sub(a, b)", now, "1700000000000000000") == invalid);
  CHECK(score("d = Sub(a, b) r = Gather(table, d)", "9007199254740993", "9007199254740992") ==
        invalid);
  CHECK(score("r = Mul(a, thousand)", now) == invalid);
  CHECK(score("r = Add(a, b)", "9000000000000000000", "9000000000000000000") == invalid);

  CHECK(score("r = Identity(a)", now) == 1.7e18);
  CHECK(score("r = Equal(a, m)", now) == 0);
  CHECK(score("r = Less(b, a)", now) == 1);
  CHECK(score("d = Div(a, day) r = Mod(d, m)", now) == 81);
  CHECK(score("d = Sub(a, b) r = Div(d, day)", now, "1699000000000000000") == 11);
}

}  // namespace onnx2expr::test

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

Options up_to(std::int64_t length) {
  Options options;
  options.max_length = length;
  return options;
}

Arrays bounds(double start, double limit, double delta, DType dtype = DType::float32) {
  return {{"start", array(dtype, {}, {start})},
          {"limit", array(dtype, {}, {limit})},
          {"delta", array(dtype, {}, {delta})}};
}

Source over_range(const std::string& outputs, const std::string& nodes) {
  return model(
      fmt::format("(float start, float limit, float delta) => ({}) <int64[2] ends = {{0, -1}}, "
                  "float two = {{2}}> {{ r = Range(start, limit, delta) {} }}",
                  outputs, nodes));
}

Source ragged(const std::string& inputs, const std::string& attributes = "",
              const std::string& domain = "ai.onnx.contrib") {
  return model(fmt::format(
      "({}) => (splits, values) {{ splits, values = {}.RaggedRange {} (starts, limits, deltas) }}",
      inputs, domain, attributes));
}

}  // namespace

TEST_CASE("Range takes negative and fractional steps, folded and at run time") {
  for (const Arrays& inputs : {bounds(10, 4, -2.5), bounds(0, 1, 0.3), bounds(-1, 5, 1)}) {
    CHECK(against_runtime(over_range("r", ""), {inputs, bounds(5, 1, 1)}, float_tolerance,
                          up_to(6)) == "");
  }
  CHECK(
      against_runtime(
          model(
              "(int32 start, int32 limit, int32 delta) => (r) { r = Range(start, limit, delta) }"),
          {bounds(10, 3, -3, DType::int32)}, no_tolerance, up_to(4)) == "");
  CHECK(convert(over_range("r", ""), up_to(6)).program.outputs[0].length_function == "m_r_length");
}

TEST_CASE("Cellwise operators, Shape, Size, Gather and reductions honour the length") {
  const Source source =
      over_range("e, shape, size, picked, sum, mean, low, high, product, lse, at",
                 "m = Mul(r, two) e = Exp(m) shape = Shape(e) size = Size(e) picked = Gather(e, "
                 "ends) sum = ReduceSum(e) "
                 "mean = ReduceMean(e) low = ReduceMin(e) high = ReduceMax(m) product = "
                 "ReduceProd(m) lse = ReduceLogSumExp(m) at = ArgMax(r)");
  CHECK(against_runtime(source, {bounds(-2, -0.5, 0.5), bounds(1, 2, 5), bounds(1, -1, -0.25)},
                        float_tolerance, up_to(8)) == "");
  const Source empty = over_range("sum, high", "sum = ReduceSum(r) high = ReduceMax(r)");
  CHECK(against(empty, bounds(3, 1, 1), {{"sum", floats({0})}, {"high", floats({-inf})}},
                no_tolerance, up_to(4)) == "");
}

TEST_CASE("A length above the maximum is NaN in everything that depends on it") {
  const Source source = over_range("high, test, size",
                                   "high = ReduceMax(r) test = Greater(high, two) size = Size(r)");
  const Arrays expected = {
      {"high", floats({nan})}, {"test", floats({nan})}, {"size", floats({}, {nan})}};
  CHECK(faults(convert(source, up_to(4)).program,
               {{"", bounds(0, 5, 1), expected}, {"", bounds(0, 5, 0), expected}},
               no_tolerance) == "");
}

TEST_CASE("Without a maximum, or with another consumer, the node is named") {
  CHECK_HAS(refusal(over_range("r", "")), "--max-length");
  CHECK_HAS(refusal(over_range("s", "s = Hardmax(r)"), up_to(4)),
            "3: m: 's' (Hardmax, opset 18): it cannot take an input whose size depends");

  CHECK_HAS(refusal(over_range("s", "o = Range(limit, start, delta) s = Add(r, o)"), up_to(4)),
            "different sizes");
}

TEST_CASE("A slice to bounds that are known only at run time needs no maximum") {
  const Source source = model_of_lines(
      "float[5,2] x, int64[1] a, int64[1] b",
      {"int64[1] zero = {0}, int64[1] one = {1}, int64[1] back = {-2}, int64[3] open = {1, -1, 2}",
       weights("w", {2, 3}), weights("q", {2}, 2)},
      R"(
      head = Slice(x, zero, b)
      part = Slice(x, a, b)
      reversed = Slice(x, b, a, zero, back)
      tail = Slice(part, one, b)
      column = Slice(part, zero, one, one)
      wider = Concat <axis = 1> (part, column)
      twice = Concat <axis = 0> (part, head)
      layer = Gemm(part, w)
      normal = LayerNormalization(part, q)
      _batch = Reshape(head, open)
      _scores = MatMul(_batch, q)
      _weights = Softmax(_scores)
      attended = MatMul(_weights, _batch))");
  std::vector<Arrays> rows;
  for (const auto& [a, b] : {std::pair(0, 4), std::pair(-4, 99), std::pair(2, -1)})
    rows.push_back(
        {{"x", some_floats({5, 2})}, {"a", integers({1.0 * a})}, {"b", integers({1.0 * b})}});
  CHECK(against_runtime(source, rows, {.relative = 1e-4, .absolute = 1e-5}) == "");
}

TEST_CASE("Unique, NonZero and a loop over their results need no maximum") {
  const Source source = model_of_lines(
      "int64[6] x", {"int64[2] pairs = {3, 2}, int64 start = {0}, bool go = {1}"}, R"(
      values, first, places, counts = Unique(x)
      as_met, first_met, places_met, counts_met = Unique <sorted = 0> (x)
      _rows = Reshape(x, pairs)
      rows = Unique <axis = 0> (_rows)
      set = NonZero(x)
      _n = Size(values)
      total = Loop(_n, go, start) <body = turn (int64 i, bool on, int64 sum) => (bool still, int64 next) { still = Identity(on) next = Add(sum, i) }>)");
  CHECK(against_runtime(
            source, {{{"x", integers({4, 0, -1, 7, 4, 0})}}, {{"x", integers({2, 9, 2, 3, 1, 8})}}},
            no_tolerance) == "");
}

TEST_CASE("Unique puts NaN last, once, as ONNX's reference does") {
  const Source source =
      model("(float[5] x) => (places, counts) { values, first, places, counts = Unique(x) }");
  CHECK(against(source, {{"x", floats({3, nan, 1, nan, 3})}},
                {{"places", integers({1, 2, 0, 2, 1})}, {"counts", integers({1, 2, 2})}},
                no_tolerance) == "");
}

TEST_CASE("What a branch or a turn that is not taken would outgrow does not matter") {
  const Source source = model_of_lines(
      "float n", {"float zero = {0}, float one = {1}, float nine = {9}, int64 two = {2}"}, R"(
      _few = Less(n, nine)
      y = If(_few) <then_branch = t () => (float a) { r = Range(zero, n, one) a = ReduceSum <keepdims = 0> (r) }, else_branch = e () => (float b) { b = Neg(n) }>
      z = Loop(two, _few, n) <body = turn (int64 i, bool on, float last) => (bool still, float next) { still = Identity(on) s = Range(zero, n, one) next = ReduceSum <keepdims = 0> (s) }>)");
  const auto row = [](double n, double y, double z) {
    return Row{"", {{"n", floats({}, {n})}}, {{"y", floats({}, {y})}, {"z", floats({}, {z})}}};
  };
  CHECK(faults(convert(source, up_to(4)).program,
               {row(100, -100, 100), row(4, 6, 6), row(5, nan, nan)}, no_tolerance) == "");
}

TEST_CASE("RaggedRange gives row splits and flat values") {
  const DType dtype = GENERATE(DType::float32, DType::float64, DType::int32, DType::int64);
  const std::string inputs =
      fmt::format("{0}[3] starts, {0}[3] limits, {0} deltas", to_string(dtype));
  const bool is_wide = info(dtype).bits == 64;
  const Source source = ragged(inputs, is_wide ? "" : "<Tsplits = 6>",
                               is_wide ? "ai.onnx.contrib" : "ai.onnx.converters.tensorflow");
  CHECK(against(
            source,
            {{"starts", array(dtype, {3}, {2, 5, 8})},
             {"limits", array(dtype, {3}, {3, 5, 12})},
             {"deltas", array(dtype, {}, {1})}},
            {{"splits", integers({0, 1, 1, 5})}, {"values", array(dtype, {5}, {2, 8, 9, 10, 11})}},
            no_tolerance, up_to(7)) == "");
  CHECK(convert(source, up_to(7)).program.outputs[0].dtype == (is_wide ? "int64" : "int32"));
}

TEST_CASE("RaggedRange broadcasts scalars, steps down, and rejects what is malformed") {
  const Source source = ragged("float starts, float[3] limits, float[3] deltas");
  const Arrays inputs = {{"starts", floats({}, {1})},
                         {"limits", floats({0, 0, 2})},
                         {"deltas", floats({1, -0.5, 0.75})}};
  CHECK(against(source, inputs,
                {{"splits", integers({0, 0, 2, 4})}, {"values", floats({1, 0.5, 1, 1.75})}},
                no_tolerance, up_to(4)) == "");
  Options options = up_to(4);
  options.constants["deltas"] = "[1, 0, 1]";
  CHECK_HAS(refusal(source, options), "4: m: 'splits' (RaggedRange, opset 1): its delta is zero");
  CHECK_HAS(refusal(ragged("float[2] starts, float[3] limits, float deltas"), up_to(4)),
            "must be of one length, not 2 and 3");
}

TEST_CASE("PyTorch's x[mask] and Compress are padded too") {
  const Source source =
      model(R"((float[2,3] x) => (kept, mean, columns) <float zero = {0}, int64 first = {0}> {
    mask = Greater(x, zero) where = NonZero(mask) rows = Transpose(where) kept = GatherND(x, rows) mean = ReduceMean(kept)
    top = Gather(mask, first) columns = Compress <axis = 1> (x, top) })");
  CHECK(against_runtime(source,
                        {{{"x", floats({2, 3}, {1, -1, 2, -3, 4, -5})}},
                         {{"x", floats({2, 3}, {1, 2, 3, 4, 5, 6})}}},
                        float_tolerance, up_to(6)) == "");
}

}  // namespace onnx2expr::test

#include <set>

#include "importer/onnx/schema.h"
#include "importer/ops/operators.h"
#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("Every version of every ONNX operator is converted, or refused with a reason") {
  const importer::Registry registry = importer::standard_operators();
  const std::vector<importer::OperatorSchema> schemas = importer::OperatorSchema::all();
  REQUIRE(schemas.size() > 600);
  for (const importer::OperatorSchema& schema : schemas) {
    CAPTURE(schema.domain(), schema.name(), schema.since_version());
    const importer::Operator* found =
        registry.find(schema.domain(), schema.name(), schema.since_version());
    CHECK((found != nullptr && (found->lower || !found->refusal.empty())));
  }
}

TEST_CASE("Softmax before opset 13 normalises over all the last axes") {
  const Source source = model("(float[1,3,4] x) => (y) { y = Softmax(x) }", 11);
  CHECK(against(source, {{"x", floats({1, 3, 4}, std::vector(12, 1000.0))}},
                {{"y", floats({1, 3, 4}, std::vector(12, 1.0 / 12))}}) == "");
}

TEST_CASE("Negative indices at run time count from the end") {
  CHECK(against(
            model("(int64[3] i) => (y) <float[5] data = {1, 2, 3, 4, 5}> { y = Gather(data, i) }"),
            {{"i", integers({-1, -3, 0})}}, {{"y", floats({5, 3, 1})}}) == "");
}

TEST_CASE("A middle input may be omitted") {
  const Source source = model(
      "(float[2] x) => (y, z) <float high = {1}, int64[2] pads = {1, 0}, int64[1] axes = {0}> { y "
      "= Clip(x, , high) z = Pad(x, pads, , axes) }");
  CHECK(against(source, {{"x", floats({-5, 5})}},
                {{"y", floats({-5, 1})}, {"z", floats({0, -5, 5})}}) == "");
}

TEST_CASE("Where is a true select") {
  const Source source =
      model(R"((float[3] x, bool[3] mask, float[3] other) => (p, clean, mixed) <float zero = {0}> {
    low = Log(zero) masked = Where(mask, x, low) p = Softmax(masked) bad = IsNaN(x) clean = Where(bad, zero, x) mixed = Where(mask, x, other) })");
  CHECK(against(source,
                {{"x", floats({2, nan, 2})},
                 {"mask", array(DType::boolean, {3}, {1, 0, 1})},
                 {"other", floats({inf, -inf, nan})}},
                {{"p", floats({0.5, 0, 0.5})},
                 {"clean", floats({2, 0, 2})},
                 {"mixed", floats({2, -inf, 2})}}) == "");
}

TEST_CASE("A named Split has two different halves, and Concat takes scalars in any mix") {
  const Source source =
      model(R"((float[4] x, float[1] s, float[1] t) => (a, b, c) <float[1] k = {7}> {
    [halves] a, b = Split <num_outputs = 2> (x) c = Concat <axis = 0> (s, k, t, b, s) })");
  CHECK(
      against(source, {{"x", floats({1, 2, 3, 4})}, {"s", floats({5})}, {"t", floats({6})}},
              {{"a", floats({1, 2})}, {"b", floats({3, 4})}, {"c", floats({5, 7, 6, 3, 4, 5})}}) ==
      "");
}

TEST_CASE("Bools that a scatter adds up stay 0 or 1") {
  const Source source = model(
      R"((bool[2] x, int64[2] i) => (y) { y = ScatterElements <reduction = "add"> (x, i, x) })");
  const Array both = array(DType::boolean, {2}, {1, 1});
  CHECK(against(source, {{"x", both}, {"i", integers({0, 0})}}, {{"y", both}}) == "");
}

TEST_CASE("Max and Min keep a NaN from either side, in both engines") {
  CHECK(
      against(model("(float[3] a, float[3] b) => (high, low) { high = Max(a, b) low = Min(a, b) }"),
              {{"a", floats({nan, 1, 1})}, {"b", floats({1, nan, 2})}},
              {{"high", floats({nan, nan, 2})}, {"low", floats({nan, nan, 1})}}) == "");
}

TEST_CASE("A bound that is a number keeps NaN too") {
  const Source source =
      model(R"((float[2] v, float s) => (clipped, high, low) <float zero = {0}, float one = {1}> {
    clipped = Clip(v, zero, one) high = Max(s, one) low = Min(one, v) })");
  CHECK(against(source, {{"v", floats({nan, 3})}, {"s", floats({}, {nan})}},
                {{"clipped", floats({nan, 1})},
                 {"high", floats({}, {nan})},
                 {"low", floats({nan, 1})}}) == "");
}

TEST_CASE("Where ONNX Runtime departs from the specification, the specification holds") {
  // The expected values are those of ONNX's reference implementation.
  const auto gives = [](const char* node, int opset, const Array& x, const Array& y) {
    return against(model(fmt::format("(float{} x) => (y) <int64[1] last = {{-1}}> {{ y = {} }}",
                                     importer::to_string(x.shape), node),
                         opset),
                   {{"x", x}}, {{"y", y}});
  };
  CHECK(gives("AveragePool <kernel_shape = [3], strides = [2], ceil_mode = 1, count_include_pad = "
              "1> (x)",
              18, floats({1, 1, 4}, {1, 2, 3, 4}), floats({1, 1, 2}, {2, 3.5})) == "");
  CHECK(
      gives(
          R"(AveragePool <kernel_shape = [3,2], strides = [1,2], auto_pad = "SAME_UPPER", count_include_pad = 1> (x))",
          19, floats({1, 1, 2, 2}, {1, 2, 3, 6}), floats({1, 1, 2, 1}, {2, 2})) == "");
  CHECK(gives("ReduceSum(x, last)", 18, floats({2, 0}, {}), floats({2, 1}, {0, 0})) == "");
  // For [1, 2], the reference gives [0, 1, 0, 2] and ONNX Runtime [1, 0, 2].
  CHECK_HAS(refusal(model(R"((float[1,1,2] x) => (y) <float[1,1,1] w = {1}> {
    y = ConvTranspose <strides = [2], auto_pad = "SAME_UPPER"> (x, w) })")),
            "disagree on auto_pad");
}

TEST_CASE("Einsum sums an operand's own axis before it multiplies") {
  const Source source = model(R"((float[2] x) => (y, z) <float[2] w = {2, -1}> {
    y = Einsum <equation = "a,b->a"> (x, w) z = Einsum <equation = "b,a->a"> (w, x) })");
  CHECK(against_runtime(source, {{{"x", floats({inf, 3})}}}) == "");
}

TEST_CASE("An empty sequence ends in zeros, whatever the first state") {
  const Source source = model(
      fmt::format("(float[2,2,1] x, int32[2] lengths, float[1,2,1] first) => (all, h, c) <{}> {{"
                  R"(all, h, c = LSTM <hidden_size = 1> (x, w, w, "", lengths, first, first) }})",
                  weights("w", {1, 4, 1})));
  CHECK(against_runtime(source, {{{"x", some_floats({2, 2, 1})},
                                  {"lengths", array(DType::int32, {2}, {0, 1})},
                                  {"first", floats({1, 2, 1}, {3, 1})}}}) == "");
}

TEST_CASE("A number that no float holds is not rounded before it is compared") {
  CHECK(against(model("(float[3] x) => (up, down) { up = IsInf <detect_negative = 0> (x) down = "
                      "IsInf <detect_positive = 0> (x) }"),
                {{"x", floats({inf, 3e38, -inf})}},
                {{"up", array(DType::boolean, {3}, {1, 0, 0})},
                 {"down", array(DType::boolean, {3}, {0, 0, 1})}}) == "");
}

TEST_CASE("Operators on single cells and with zeros survive deployment") {
  const Source source = model(
      R"((float s, float[1] t, float[2] v) => (a, b, c, d, e, f, g) <float zero = {0}, float two = {2}> {
    a = Mul(v, zero) b = Div(two, v) c = Sub(s, v) d = Less(s, t) e = Pow(two, t) flag = Greater(s, zero)
    number = Cast <to = 1> (flag) f = Sub(number, t) g = Div(zero, t) })");
  CHECK(against_runtime(
            source, {{{"s", floats({}, {1})}, {"t", floats({3})}, {"v", floats({inf, 4})}},
                     {{"s", floats({}, {1})}, {"t", floats({0})}, {"v", floats({0, 4})}}}) == "");
}

TEST_CASE("Recurrent layers take both directions, lengths and their options") {
  for (
      const auto& [op, gates, more] :
      {std::tuple("LSTM", 4, "clip = 1.5"),
       {"GRU", 3, "linear_before_reset = 1"},
       {"GRU", 3, "linear_before_reset = 0"},
       {"RNN", 1,
        R"(activations = ["HardSigmoid", "Affine"], activation_alpha = [0.5, 0.25], activation_beta = [0.75, 1.0])"}}) {
    CAPTURE(op, more);
    const std::int64_t width = gates * std::int64_t{3};
    const Source source = model(fmt::format(
        R"((float[4,2,2] x, int32[2] lengths, float[2,2,3] h) => (y, last) <{}, {}, {}> {{
      y, last = {} <direction = "bidirectional", hidden_size = 3, {}> (x, w, r, b, lengths, h) }})",
        weights("w", {2, width, 2}), weights("r", {2, width, 3}, 2),
        weights("b", {2, 2 * width}, 3), op, more));
    CHECK(against_runtime(source,
                          {{{"x", some_floats({4, 2, 2})},
                            {"lengths", array(DType::int32, {2}, {4, 2})},
                            {"h", some_floats({2, 2, 3}, 2)}}},
                          {1e-4, 1e-5}) == "");
  }
}

TEST_CASE(
    "A branch that is not taken may hold anything, and one taken at run time is chosen there") {
  const char* graph = R"((float[2] x, bool c) => (y) {{ u = RandomNormalLike(x)
    y = If(c) <then_branch = t () => (a) {{ a = Neg(x) }}, else_branch = e () => (b) {{ b = Relu({}) }}> }})";
  Options taken;
  taken.constants["c"] = "true";
  CHECK(refusal(model(fmt::format(fmt::runtime(graph), "u")), taken) == "converted");
  CHECK_HAS(refusal(model(fmt::format(fmt::runtime(graph), "u"))), "'u' (RandomNormalLike");
  const auto with = [](double c) {
    return Arrays{{"x", floats({-1, 2})}, {"c", array(DType::boolean, {}, {c})}};
  };
  CHECK(against_runtime(model(fmt::format(fmt::runtime(graph), "x")), {with(0), with(1)}) == "");
}

TEST_CASE("A loop stops at a condition that is known only at run time") {
  const Source source =
      model(R"((float x) => (y) <int64 trips = {5}, bool go = {1}, float limit = {10}> {
    y = Loop(trips, go, x) <body = b (int64 i, bool c, float v) => (bool more, float twice) { twice = Add(v, v) more = Less(twice, limit) }> })");
  CHECK(against_runtime(source, {{{"x", floats({}, {3})}}, {{"x", floats({}, {0.125})}}}) == "");
}

TEST_CASE("Local functions nest, and pass attributes on") {
  const Source source =
      model(R"((float[2] x) => (y, z) { y = local.Outer <slope = 0.5> (x) z = local.Outer(x) }
    <domain: "local", opset_import: ["": 18, "local": 1]> Outer <slope: float = 0.25> (a) => (b) { b = local.Inner <k: float = @slope> (a) }
    <domain: "local", opset_import: ["": 18]> Inner <k> (a) => (b) { b = LeakyRelu <alpha: float = @k> (a) })");
  CHECK(against(source, {{"x", floats({-4, 4})}},
                {{"y", floats({-2, 4})}, {"z", floats({-1, 4})}}) == "");
}

TEST_CASE("The operators of ONNX Runtime's tools agree with it") {
  const Source source =
      model(fmt::format(R"((float[1,2,4] x, float[2,4] m) => (a, b, c, d, e, f, g) <{}, {}> {{
    a = com.microsoft.Gelu(x) b = com.microsoft.BiasGelu(x, bias) c = com.microsoft.FastGelu(x, bias) d = com.microsoft.QuickGelu(x)
    e = com.microsoft.SkipLayerNormalization <epsilon = 0.001> (x, a, bias, bias, bias)
    f = com.microsoft.FusedMatMul <transB = 1, alpha = 0.5> (x, w)
    g = com.microsoft.FusedGemm <transB = 1, activation = "LeakyRelu", activation_alpha = 0.5> (m, w) }})",
                        weights("bias", {4}), weights("w", {3, 4})));
  CHECK(against_runtime(source, {{{"x", some_floats({1, 2, 4})}, {"m", some_floats({2, 4})}}},
                        {1e-4, 1e-5}) == "");
}

TEST_CASE("Einsum takes several operands, diagonals and implicit outputs") {
  const Source source = model(R"((float[2,3] a, float[3,3] b, float[2,3,2] c) => (x, y, z) {
    x = Einsum <equation = "ij,jk,lkm->mi"> (a, b, c) y = Einsum <equation = "ij,jj"> (a, b) z = Einsum <equation = "...jk,ij->...ik"> (c, a) })");
  CHECK(against_runtime(source, {{{"a", some_floats({2, 3})},
                                  {"b", some_floats({3, 3})},
                                  {"c", some_floats({2, 3, 2})}}}) == "");
}

TEST_CASE("Long axes use generated positions, and give the same results") {
  const Source source = model(
      R"((float[40,40] x) => (v, i, t) <int64[1] k = {3}, int64 first = {0}> { r = Gather(x, first) v, i = TopK(r, k) t = Trilu(x) })");
  CHECK(against_runtime(source, {{{"x", some_floats({40, 40})}}}) == "");
  CHECK(convert(source).program.constants.size() <= 1);
}

}  // namespace onnx2expr::test

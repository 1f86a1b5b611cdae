#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

/// `layers` times `step`, in which {0} is the value so far, {1} the next, and {2} and {3} are
/// weights.
Source chain(int layers, const char* step, std::int64_t width = 8) {
  std::vector<std::string> initializers;
  std::string nodes;
  for (int i = 0; i < layers; ++i) {
    const std::string w = fmt::format("w{}", i);
    const std::string b = fmt::format("b{}", i);
    if (has(step, "{2}"))
      initializers.insert(initializers.end(),
                          {weights(w, {width, width}, i), weights(b, {width}, i)});
    nodes +=
        fmt::format(fmt::runtime(step), fmt::format("v{}", i), fmt::format("v{}", i + 1), w, b) +
        '\n';
  }
  return model(fmt::format("(float[1,{}] v0) => (v{}) <{}> {{ {} }}", width, layers,
                           fmt::join(initializers, ","), nodes));
}

Source wide(int nodes) {
  std::vector<std::string> terms;
  std::string text;
  for (int i = 0; i < nodes; ++i) {
    terms.push_back(fmt::format("t{}", i));
    text += fmt::format("t{} = LeakyRelu <alpha = {}.5> (x)\n", i, i);
  }
  return model(
      fmt::format("(float[2] x) => (y) {{ {} y = Sum({}) }}", text, fmt::join(terms, ",")));
}

}  // namespace

TEST_CASE("Deep and residual networks give output that grows linearly, and are right") {
  for (const auto& [layers, step] :
       {std::pair(30, "{1}g = Gemm <alpha = 0.25> ({0}, {2}, {3}) {1} = Tanh({1}g)"),
        {40,
         "{1}g = Gemm <alpha = 0.03125> ({0}, {2}, {3}) {1}r = Relu({1}g) {1} = Add({0}, {1}r)"}}) {
    CHECK(expressions(chain(2 * layers, step)).size() <
          expressions(chain(layers, step)).size() * 22 / 10);
    CHECK(against_runtime(chain(layers, step), {{{"v0", some_floats({1, 8})}}}, {1e-4, 1e-4}) ==
          "");
  }
}

TEST_CASE("A wide graph of 100,000 nodes gives output that grows linearly") {
  if (!is_sanitized)
    CHECK(expressions(wide(100'000)).size() < expressions(wide(10'000)).size() * 11);
  CHECK(against_runtime(wide(300), {{{"x", floats({-1, 2})}}}) == "");
}

TEST_CASE(
    "The deepest chains that are allowed run in Vespa, and deeper ones are refused with the "
    "limit") {
  CHECK(against_runtime(chain(990, "{1} = Sin({0})"), {{{"v0", some_floats({1, 8})}}},
                        {1e-4, 1e-4}) == "");
  CHECK(against_runtime(
            chain(235, "{1}a = Sin({0}) {1}b = Sin({1}a) {1}c = Sin({1}b) {1} = Add({0}, {1}c)"),
            {{{"v0", some_floats({1, 8})}}}, {1e-4, 1e-4}) == "");
  const std::string message = refusal(chain(100'000, "{1} = Sin({0})"));
  CHECK_HAS(message, "3: m: 'v");
  CHECK_HAS(message, "the limit of 1000 nested operations");
  CHECK_HAS(refusal(chain(300, "{1} = Mul({0}, {0})")), "the limit of 240 chained functions");
}

}  // namespace onnx2expr::test

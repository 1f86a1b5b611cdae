#include "expr/optimize/cancellation_guard.h"

#include <cmath>

#include "expr/eval/evaluator.h"
#include "importer/rows/features.h"
#include "tests/random/pipeline.h"
#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("An offset after a layer is not folded where it cancels a timestamp") {
  const Source source = model(R"((float[1,2] x) => (y)
    <float[2,1] w = {1, 0}, float mean = {1700000000}, float spread = {1000}> {
    h = MatMul(x, w) c = Sub(h, mean) y = Div(c, spread) })");
  CHECK(against_runtime(source, {{{"x", floats({1, 2}, {1700000128, 5})}}}) == "");
}

TEST_CASE("A batch normalisation with a large mean stays out of its layer") {
  const Source source = model(fmt::format(R"((float[1,8] x) => (y)
    <{}, float[2] b = {{12288, -12288}}, float[2] scale = {{1.7, 0.3}}, float[2] zero = {{0, 0}},
     float[2] variance = {{0.37, 0.011}}> {{
    h = Gemm(x, w, b) y = BatchNormalization(h, scale, zero, b, variance) }})",
                                          weights("w", {8, 2})));
  Options plain;
  plain.optimize = false;
  CHECK(expressions(source) == expressions(source, plain));
}

TEST_CASE("A small offset stays in front of its layer if a large factor comes later") {
  const Source source = model(R"((float[2] x) => (y)
    <float[2,2] w = {0.3, 0.7, 0.6, 0.1}, float half = {0.5}, float latitude = {59.9}, float far = {100000}> {
    c = Sub(x, latitude) s = Mul(c, half) h = MatMul(s, w) r = Relu(h) y = Mul(r, far) })");
  CHECK(against_runtime(source, {{{"x", floats({59.90002, 59.90005})}}}) == "");
}

TEST_CASE("The tanh of a tiny value keeps its digits for the factors that follow") {
  const Source source =
      model(R"((float[2] x) => (y) <float large = {1e14}> { t = Tanh(x) y = Mul(t, large) })");
  CHECK(against(source, {{"x", floats({3e-14, -1e-9})}}, {{"y", floats({3, -1e5})}},
                {.relative = 1e-6}) == "");
}

TEST_CASE("Optimising raises the error of random pipelines by at most the stated factor",
          "[random]") {
  constexpr double factor = 1 + (2 * expr::CancellationGuard::max_offset);
  const std::uint64_t first = std::stoull(setting("RANDOM_FIRST", "0"));
  const std::uint64_t count = std::stoull(setting("RANDOM_MODELS", is_sanitized ? "400" : "2000"));
  std::uint64_t rewritten = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    auto [model, plain_errors] = random_pipeline(seed);
    CAPTURE(seed, model.text);
    const Array& expected = model.row.expected.begin()->second;
    std::array<std::vector<double>, 2> results;
    for (const bool optimize : {false, true}) {
      model.options.optimize = optimize;
      const expr::Program program = convert(Source::from_bytes(model.text), model.options).program;
      const expr::Values values =
          expr::Evaluator(program).run(importer::to_features(program, model.row.inputs));
      const std::vector<double>& cells = results.at(optimize ? 1 : 0) =
          values.at(program.outputs[0].function).cells;
      double worst = 0;
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const double wanted = expected.at(i).number();
        const double bound = plain_errors.at(i) + (0x1p-24 * std::max(std::abs(wanted), 1.0));
        const double ratio = std::abs(cells[i] - wanted) / bound;
        if (!(ratio <= worst)) worst = ratio;
      }
      CAPTURE(optimize);
      // ONNX Runtime has an error too, and a sum rounds once for each term.
      CHECK(worst <= (optimize ? factor : 8));
    }
    if (results[0] != results[1]) ++rewritten;
  }
  CHECK(rewritten > count / 20);
}

}  // namespace onnx2expr::test

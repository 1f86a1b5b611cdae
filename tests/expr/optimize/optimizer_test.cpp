#include <random>

#include <catch2/generators/catch_generators.hpp>

#include "expr/cost/estimate.h"
#include "expr/eval/evaluator.h"
#include "importer/report/reports.h"
#include "importer/rows/features.h"
#include "tests/support/corpus.h"
#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

using expr::Kernel;

constexpr Tolerance rounding{.relative = 1e-4, .absolute = 1e-4};

/// The kernels that run for each document.
std::vector<Kernel> kernels(const Source& source, const Options& options) {
  std::vector<Kernel> all;
  const expr::Program program = convert(source, options).program;
  for (const expr::FunctionCost& function : expr::estimate(program).functions) {
    if (function.is_needed && function.side == expr::Side::document)
      all.insert(all.end(), function.kernels.begin(), function.kernels.end());
  }
  // The guard of the score is the last step of all.
  const auto score =
      std::ranges::find(program.functions, program.score_function, &expr::Function::name);
  if (!all.empty() && score != program.functions.end() && has(score->expression, "-1e+50"))
    all.pop_back();
  std::erase_if(
      all, [](Kernel kernel) { return kernel == Kernel::free_view || kernel == Kernel::compiled; });
  return all;
}

Options from_document(const std::string& input, std::optional<Phase> phase = std::nullopt) {
  Options options;
  options.bindings[input] = "attribute(" + input + ")";
  options.phase = phase;
  return options;
}

/// A chain of the steps that the passes look for, over a query's and a document's vector.
Source random_network(unsigned seed) {
  std::mt19937 random(seed);
  std::int64_t width = 48;
  std::vector<std::string> initializers;
  std::string nodes = "v0 = Concat <axis = 1> (q, d)\n";
  const int steps = 2 + static_cast<int>(random() % 6);
  const auto constant = [&](const Shape& shape) {
    const std::string name = fmt::format("w{}", initializers.size());
    initializers.push_back(weights(name, shape, random()));
    return name;
  };
  for (int i = 0; i < steps; ++i) {
    const auto kind = random() % 8;
    const std::int64_t next =
        kind > 2 ? width : std::array<std::int64_t, 4>{1, 4, 32, 64}.at(random() % 4);
    const char* op =
        std::array{"Add", "Sub", "Mul", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Softsign"}.at(
            random() % (kind > 5 ? 8 : 3));
    if (kind <= 2)
      nodes +=
          fmt::format("v{} = Gemm <alpha = 0.125> (v{}, {})\n", i + 1, i, constant({width, next}));
    else if (std::string_view(op).size() == 3)
      nodes += fmt::format("v{} = {}(v{}, {})\n", i + 1, op, i,
                           constant({random() % 2 == 0 ? width : 1}));
    else
      nodes += fmt::format("v{} = {}(v{})\n", i + 1, op, i);
    width = next;
  }
  return model(
      fmt::format("(float[1,32] q, float[1,16] d) => (v{0}, s) <{1}> {{ {2} s = ReduceSum(v{0}) }}",
                  steps, fmt::join(initializers, ","), nodes));
}

}  // namespace

TEST_CASE("Random networks keep their results through every pass") {
  Options options = from_document("d");
  options.score = "s";
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const Source source = random_network(seed);
    const expr::Program program = convert(source, options).program;
    const std::vector<Row> rows =
        runtime_rows(source, program,
                     {{{"q", some_floats({1, 32}, seed)}, {"d", some_floats({1, 16}, seed + 1)}}});
    CHECK((seed % 3 == 0 ? faults(program, rows, rounding)
                         : faults_in_evaluator(program, rows, rounding)) == "");
  }
}

TEST_CASE("Random networks keep what they make of an infinite input") {
  Options options = from_document("d", Phase::none);
  options.score = "s";
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    const Source source = random_network(seed);
    const expr::Program program = convert(source, options).program;
    std::vector<double> cells(16, 0.5);
    cells[seed % 16] = seed % 3 == 0 ? -inf : inf;
    const std::vector<Row> rows = runtime_rows(
        source, program, {{{"q", some_floats({1, 32}, seed)}, {"d", floats({1, 16}, cells)}}});
    CHECK(faults_in_evaluator(program, rows, rounding) == "");
  }
}

TEST_CASE("Scales, shifts and a second linear layer fold into the weights") {
  const Source source = model(fmt::format(
      R"((float[1,8] x) => (y) <{}, {}, {}, {}> {{ variance = Cosh(g)
    s = ai.onnx.ml.Scaler <offset = [0.125], scale = [0.5]> (x) h = Gemm <alpha = 0.25, beta = 2.0> (s, w, b)
    n = BatchNormalization(h, g, b, g, variance) y = MatMul(n, v) }})",
      weights("w", {8, 12}), weights("b", {12}, 2), weights("g", {12}, 3),
      weights("v", {12, 1}, 4)));
  CHECK(kernels(source, from_document("x")) ==
        std::vector{Kernel::lambda_per_cell, Kernel::dot_product, Kernel::scalar});
  CHECK(against_runtime(source, {{{"x", some_floats({1, 8})}}}, rounding) == "");
}

TEST_CASE("Merged layers give NaN for an infinity that cancels between them") {
  const Source source = model(fmt::format(
      R"((float[1,64] q, float[1,2] d) => (y) <{}, {}, {}> {{
    x = Concat <axis = 1> (q, d) g = MatMul(x, u) h = MatMul(g, v) y = MatMul(h, w) }})",
      weights("u", {66, 64}), weights("v", {64, 32}, 2), weights("w", {32, 16}, 3)));
  Options options = from_document("d");
  options.phase = Phase::none;
  const expr::Program program = convert(source, options).program;
  // One layer is left, in two parts.
  REQUIRE(program.constants.size() == 2);
  CHECK(program.constants[0].name.ends_with("_query") !=
        program.constants[1].name.ends_with("_query"));
  std::vector<double> infinite_query(64, 1);
  infinite_query[5] = -inf;
  const std::vector<Arrays> inputs = {
      {{"q", some_floats({1, 64})}, {"d", floats({1, 2}, {inf, 1})}},
      {{"q", floats({1, 64}, infinite_query)}, {"d", some_floats({1, 2})}},
      {{"q", some_floats({1, 64})}, {"d", some_floats({1, 2})}}};
  CHECK(faults(program, runtime_rows(source, program, inputs), rounding) == "");
}

TEST_CASE("Layers stay apart if an infinity cancels between them for only some inputs") {
  const Source source =
      model(R"((float[2] x) => (y) <float[2,2] w = {2, 1, 1, -1}, float[2] v = {1, -1}> {
    h = MatMul(x, w) y = MatMul(h, v) })");
  CHECK(against(source, {{"x", floats({inf, 1})}}, {{"y", floats({}, {nan})}}) == "");
  CHECK(against(source, {{"x", floats({1, inf})}}, {{"y", floats({}, {inf})}}) == "");
}

TEST_CASE("A large offset stays in front of its layer, where it cancels exactly") {
  const Source source =
      model(fmt::format("(float[1,2] x) => (y) <{}> {{ s = ai.onnx.ml.Scaler <offset = "
                        "[1700000000.0], scale = [0.01]> (x) y = MatMul(s, w) }}",
                        weights("w", {2, 3})));
  CHECK(against_runtime(source, {{{"x", floats({1, 2}, {1700000128, 1699999744})}}}) == "");
}

TEST_CASE("Nothing that feeds an integer cast is rewritten") {
  const Source source =
      model(fmt::format("(float[1,8] x) => (y) <{}, float k = {{0.1}}> {{ h = MatMul(x, w) s = "
                        "Mul(h, k) y = Cast <to = 7> (s) }}",
                        weights("w", {8, 4})));
  Options plain;
  plain.optimize = false;
  CHECK(expressions(source) == expressions(source, plain));
}

TEST_CASE("The query's half of a layer is computed once for each query") {
  const CorpusModel exported("concat_mlp_unnamed_ts17");
  const std::vector<expr::Input> inputs = convert(exported.file).program.inputs;
  Options options = from_document(inputs[1].name);
  options.bindings[inputs[1].name] = "attribute(field)";
  const expr::Program program = convert(exported.file, options).program;
  CHECK(faults(program, exported.rows(), exported.tolerance) == "");
  CHECK(std::ranges::count_if(program.constants, [](const expr::Constant& constant) {
          return constant.name.ends_with("_query");
        }) == 1);
  options.optimize = false;
  CHECK(expr::estimate(program).nanoseconds_per_document <
        expr::estimate(convert(exported.file, options).program).nanoseconds_per_document);

  const Source row = model(
      fmt::format("(float[1,6] x) => (y) <{}> {{ y = MatMul(x, w) }}", weights("w", {6, 200})));
  options = {};
  options.bindings["x"] = "[query(a), attribute(b), query(c), query(d), attribute(e), query(f)]";
  CHECK_HAS(expressions(row, options), "[4]):[query(a), query(c), query(d), query(f)]");
  CHECK(against_runtime(row, {{{"x", some_floats({1, 6})}}}, rounding, options) == "");
}

TEST_CASE("The main patterns reach the backend's fast kernels") {
  using enum Kernel;
  const Source mlp = model(fmt::format(
      "(float[1,16] x) => (y) <{}, {}, {}> {{ h = Gemm(x, w, b) r = Relu(h) y = MatMul(r, v) }}",
      weights("w", {16, 64}), weights("b", {64}), weights("v", {64, 1})));
  CHECK(kernels(mlp, from_document("x")) ==
        std::vector{matrix_vector, vector_arithmetic, concat, reduce, dot_product});
  CHECK(kernels(mlp, from_document("x", Phase::none)) ==
        std::vector{matrix_vector, vector_arithmetic, builtin_per_cell, dot_product});

  const Source batched =
      model(fmt::format("(float[4,8,16] x) => (y) <{}> {{ h = MatMul(x, w) t = Transpose <perm = "
                        "[0,2,1]> (h) a = MatMul(h, t) y = ReduceSum(a) }}",
                        weights("w", {16, 8})));
  // The copy costs less than a product along the rows of both.
  CHECK(kernels(batched, from_document("x")) ==
        std::vector{matrix_matrix, table_copy, matrix_matrix, reduce});

  const Source lookup =
      model(fmt::format("(int64[2] x) => (y) <{}> {{ e = Gather(table, x) y = ReduceSum(e) }}",
                        weights("table", {100, 16})));
  CHECK(std::ranges::count(kernels(lookup, from_document("x")), interpreted_generator) == 0);

  const Source convolution =
      model(fmt::format("(float[1,4,8,8] x) => (y) <{}> {{ c = Conv(x, w) y = ReduceSum(c) }}",
                        weights("w", {6, 4, 3, 3})));
  CHECK(kernels(convolution, from_document("x")) == std::vector{table_copy, matrix_matrix, reduce});
}

TEST_CASE("The constants grow only within their budget, and inspect says what more would gain") {
  const Source source =
      model(fmt::format("(int64[8] x) => (y) <{}, {}> {{ e = Gather(table, x) h = MatMul(e, w) r = "
                        "Relu(h) y = ReduceSum(r) }}",
                        weights("table", {70, 100}), weights("w", {100, 200}, 2)));
  Options options = from_document("x");
  const auto bytes_in = [](const Inspection& inspection) {
    std::int64_t total = 0;
    for (const expr::Constant& constant : inspection.conversion.value().program.constants)
      total += 4 * constant.type.size();
    return total;
  };
  // The table of 70 by 200 is smaller than the two constants that it replaces.
  options.extra_constants = 0;
  CHECK(bytes_in(inspect(source, options)) == std::int64_t{4} * 70 * 200);

  const Source longer =
      model(fmt::format("(int64[32] x) => (y) <{}, {}> {{ e = Gather(table, x) h = MatMul(e, w) r "
                        "= Relu(h) y = ReduceSum(r) }}",
                        weights("table", {400, 100}), weights("w", {100, 200}, 2)));
  constexpr std::int64_t own = std::int64_t{4} * ((400 * 100) + (100 * 200));
  constexpr std::int64_t needed = (std::int64_t{4} * 400 * 200) - own;
  options.extra_constants = needed - 1;
  const Inspection tight = inspect(longer, options);
  CHECK(bytes_in(tight) == own);
  CHECK(tight.missed_saving.value().extra_bytes == needed);
  CHECK_HAS(tight.advice.at(0), "--extra-constants 1MB");
  options.extra_constants = needed;
  const Inspection ample = inspect(longer, options);
  CHECK(bytes_in(ample) == own + needed);
  CHECK(!ample.missed_saving);
  CHECK(
      std::abs((tight.estimate.nanoseconds_per_document - ample.estimate.nanoseconds_per_document) /
                   tight.missed_saving.value().nanoseconds_per_document -
               1) < 0.1);
  options.extra_constants = -1;
  CHECK_HAS(refusal(longer, options), "2: m: --extra-constants");
}

TEST_CASE("inspect points to onnx() where the backend's calls for each cell take the time") {
  const auto advice = [](const std::string& text) {
    return fmt::to_string(fmt::join(inspect(model(text), from_document("x")).advice, " "));
  };
  CHECK_HAS(advice("(float[9000] x) => (y) { s = Sin(x) y = ReduceSum(s) }"), "onnx() feature may");
  CHECK(advice("(float[9] x) => (y) { s = Sin(x) y = ReduceSum(s) }") == "");
}

TEST_CASE("Arithmetic on a cell that turns out to be constant is not left for deployment") {
  const Source source = model(
      "(double[1] x) => (y) <int64[1] at = {0}, double[1] cell = {0.25}, double[1] one = {1}> { s "
      "= "
      "ScatterElements(x, at, cell) r = Relu(s) y = Add(r, one) }");
  CHECK(against_runtime(source, {{{"x", array(DType::float64, {1}, {3})}}}, rounding) == "");
}

TEST_CASE("erf gives NaN in the container too, whose own never returns for it") {
  const Source source = model("(float[3] x) => (y, z) { y = Erf(x) z = Gelu(x) }", 20);
  Options options;
  options.optimize = GENERATE(true, false);
  const Arrays inputs = {{"x", floats({3}, {0.5, nan, -2})}};
  const Arrays expected = {{"y", floats({3}, {0.5204998778, nan, -0.9953222650})},
                           {"z", floats({3}, {0.3457312306, nan, -0.0455002639})}};
  CHECK(against(source, inputs, expected, rounding, options) == "");
}

TEST_CASE("Work moves to the query only if enough documents share it") {
  const Source source = model(
      fmt::format("(float[64] x, float[64] q) => (y) <{}> {{ h = MatMul(x, w) y = MatMul(h, q) }}",
                  weights("w", {64, 64})));
  Options options = from_document("x", Phase::second);
  const auto time_for_query = [&] {
    return inspect(source, options).estimate.nanoseconds_per_query;
  };
  const double shared = time_for_query();
  options.rerank_count = 1;
  CHECK(time_for_query() < shared / 5);
}

TEST_CASE("A score needs only its own cell of an output, which stays whole for other users") {
  const Source source = model(fmt::format(
      "(float[1,64] x) => (y) <{}> {{ h = MatMul(x, w) y = Sigmoid(h) }}", weights("w", {64, 50})));
  Options options = from_document("x");
  options.score = "y[7]";
  CHECK(kernels(source, options) == std::vector{Kernel::dot_product, Kernel::scalar});
  const Arrays inputs = {{"x", some_floats({1, 64})}};
  CHECK(against_runtime(source, {inputs}, rounding, options) == "");
  const expr::Program program = convert(source, options).program;
  Arrays row = inputs;
  const expr::Values values = expr::Evaluator(program).run(importer::to_features(program, row));
  CHECK(std::abs(values.at(program.score_function).cells[0] -
                 runtime_rows(source, program, {inputs})[0].expected.at("y").at(7).number()) <
        1e-6);
  options.exposed = {"y"};
  CHECK(std::ranges::count(kernels(source, options), Kernel::dot_product) == 0);
}

TEST_CASE("Arithmetic in a wider type stays out of float weights") {
  CHECK(against(model(R"((float[3] x) => (y) <int64[1] one = {1}, int64 odd = {1000000000039}> {
    top, index = TopK(x, one) y = Mul(index, odd) })"),
                {{"x", floats({1, 2, 3})}}, {{"y", integers({2000000000078})}}) == "");
  CHECK(against(model(R"((float[2] x) => (y) <float[2] w = {1, 2}, double tiny = {1e-60}> {
    sum = MatMul(x, w) wide = Cast <to = 11> (sum) y = Mul(wide, tiny) })"),
                {{"x", floats({1, 2})}}, {{"y", array(DType::float64, {}, {5e-60})}},
                {.relative = 1e-6}) == "");
}

TEST_CASE(
    "The forms that lose NaN in the container are only for what the backend is sure to compute") {
  const Source source = model("(float[64] x) => (y) { r = Relu(x) y = ReduceSum(r) }");
  CHECK(convert(source).program.is_backend_only);
  std::vector<double> cells(64, 1);
  cells[7] = nan;
  const std::vector<Row> rows = {{"", {{"x", floats(cells)}}, {{"y", floats({nan})}}}};
  CHECK(faults_in_evaluator(convert(source).program, rows, no_tolerance) == "");
  CHECK(convert(source, from_document("x", Phase::global)).program.is_backend_only);
  CHECK(faults(convert(source, from_document("x", Phase::none)).program, rows, no_tolerance) == "");

  // A global phase would have to compute an output this large by itself.
  Options with_layer = from_document("x");
  with_layer.outputs = {"y", "r"};
  with_layer.score = "y";
  CHECK_FALSE(convert(source, with_layer).program.is_backend_only);
}

TEST_CASE("A spelled-out GELU is one lambda when small, and vector arithmetic when large") {
  const auto gelu = [](int size) {
    return model(fmt::format(
        R"((float[{}] x) => (y) <float root = {{1.4142135}}, float one = {{1}}, float half = {{0.5}}> {{
      a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half) }})",
        size));
  };
  CHECK_HAS(expressions(gelu(8)), "m_y = map(m_x, f(a)(");
  CHECK(!has(expressions(gelu(2000)), "erf"));
  std::vector<double> cells = {inf, nan, 1e30, -1e30};
  while (cells.size() < 2000) cells.push_back((static_cast<double>(cells.size()) - 1000) / 150);
  CHECK(against_runtime(gelu(2000), {{{"x", floats(cells)}}}, {2e-6, 2e-6}) == "");
}

}  // namespace onnx2expr::test

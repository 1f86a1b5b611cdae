#include <catch2/generators/catch_generators.hpp>

#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

std::vector<Arrays> some_rows(std::int64_t features) {
  std::vector<Arrays> rows;
  for (unsigned seed = 1; seed <= 12; ++seed)
    rows.push_back({{"x", some_floats({1, features}, seed)}});
  return rows;
}

std::string numbers(std::int64_t count, unsigned seed) {
  return fmt::format(
      "[{:.3f}]", fmt::join(std::get<std::vector<float>>(some_floats({count}, seed).cells), ","));
}

}  // namespace

TEST_CASE("Linear models agree with ONNX Runtime under every transform") {
  const std::string transform = GENERATE("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO");
  CAPTURE(transform);
  const Source source = model(fmt::format(R"((float[1,2] x) => (label, scores, y) {{
    label, scores = ai.onnx.ml.LinearClassifier <classlabels_strings = ["b", "a", "c"], coefficients = {0}, intercepts = [0.01, 0.02, 0.03], post_transform = "{1}"> (x)
    y = ai.onnx.ml.LinearRegressor <targets = 3, coefficients = {0}, post_transform = "{1}"> (x) }})",
                                          numbers(6, 1), transform));
  CHECK(against_runtime(source, some_rows(2)) == "");
}

TEST_CASE("Support vector machines agree with ONNX Runtime for every kernel") {
  const std::string kernel = GENERATE("LINEAR", "POLY", "RBF", "SIGMOID");
  const int classes = GENERATE(2, 4);
  const int pairs = classes * (classes - 1) / 2;
  CAPTURE(kernel, classes);
  const std::string shared =
      fmt::format(R"(kernel_type = "{}", kernel_params = [0.3, 0.5, 3.0], support_vectors = {})",
                  kernel, numbers(classes * 6LL, 1));
  const std::string classifier =
      fmt::format("{}, classlabels_ints = {}, vectors_per_class = {}, coefficients = {}, rho = {}",
                  shared, importer::to_string(importer::axes_between(3, 3 + classes)),
                  importer::to_string(Shape(classes, 2)), numbers(2LL * classes * (classes - 1), 2),
                  numbers(pairs, 3));
  const Source source =
      model(fmt::format(R"((float[1,3] x) => (label, decisions, same, probabilities, y) {{
    label, decisions = ai.onnx.ml.SVMClassifier <{0}> (x)
    same, probabilities = ai.onnx.ml.SVMClassifier <{0}, prob_a = {1}, prob_b = {2}> (x)
    y = ai.onnx.ml.SVMRegressor <{3}, n_supports = {4}, coefficients = {5}, rho = [0.5]> (x) }})",
                        classifier, numbers(pairs, 4), numbers(pairs, 5), shared, 2 * classes,
                        numbers(2LL * classes, 6)));
  CHECK(against_runtime(source, some_rows(3), {1e-4, 1e-5}) == "");
}

TEST_CASE("Preprocessing agrees with ONNX Runtime") {
  const Source source =
      model(R"((float[2,3] x) => (a, b, c, d, e, f, g, h) <int64[2] columns = {2, 0}> {
    a = ai.onnx.ml.Imputer <imputed_value_floats = [7.0, 8.0, 9.0], replaced_value_float = -1.0> (x)
    b = ai.onnx.ml.Scaler <offset = [1.0], scale = [0.5]> (x)
    c = ai.onnx.ml.Normalizer <norm = "MAX"> (x) d = ai.onnx.ml.Normalizer <norm = "L1"> (x) e = ai.onnx.ml.Normalizer <norm = "L2"> (x)
    f = ai.onnx.ml.Binarizer <threshold = 1.0> (x) g = ai.onnx.ml.ArrayFeatureExtractor(x, columns)
    h = ai.onnx.ml.FeatureVectorizer <inputdimensions = [2, 4]> (x, a) })");
  CHECK(against_runtime(source, {{{"x", floats({2, 3}, {1, -1, 3, 0, 0, 0})}}}) == "");
}

TEST_CASE("Any text works as a category, and an unseen one takes the default") {
  const Source source = model(R"((string[1] city, int64[2] code) => (id, hot, name) {
    id = ai.onnx.ml.LabelEncoder <keys_strings = ["Malmö", "a } { \" b", "#"], values_int64s = [5, 6, 7], default_int64 = -3> (city)
    hot = ai.onnx.ml.OneHotEncoder <cats_strings = ["#", "Malmö"]> (city)
    name = ai.onnx.ml.CategoryMapper <cats_int64s = [10, 20], cats_strings = ["ten", "twenty"], default_string = "none"> (code) })");
  std::vector<Arrays> rows;
  for (const char* city : {"Malmö", "a } { \" b", "#", "unseen"})
    rows.push_back({{"city", Array({1}, {city})}, {"code", integers({20, 3})}});
  CHECK(against_runtime(source, rows) == "");
  const expr::Program program = convert(source).program;
  CHECK(program.inputs[0].type.is_scalar());
  CHECK(program.outputs[2].labels == std::vector<expr::Label>{"ten", "twenty", "none"});
  CHECK(std::ranges::any_of(program.functions, [](const expr::Function& function) {
    return has(function.comment, "Malmö");
  }));
}

TEST_CASE("Operators that take a map are refused with the reason") {
  CHECK_HAS(refusal(model(R"((map(int64, float) x) => (y) { y = ai.onnx.ml.CastMap (x) })")),
            "its input is a map");
}

}  // namespace onnx2expr::test

// What verify judges. The rows' formats are in rows_test.cpp.

#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

/// Verifies a model beside the package of fields.sd.
Finished verified(const std::string& graph, const std::string& options = "",
                  const std::string& rows = "", int ml_opset = 3) {
  const App app("fields");
  app.write_beside("m.onnx", model_bytes(graph, 17, ml_opset));
  app.write_beside("rows", rows);
  return app.run(
      fmt::format("onnx2expr verify m.onnx {} {}", options, rows.empty() ? "" : "--data rows"));
}

const std::string stump =
    "nodes_treeids = [0,0,0], nodes_nodeids = [0,1,2], nodes_featureids = [0,0,0], nodes_modes = "
    "[\"BRANCH_LT\",\"LEAF\",\"LEAF\"], nodes_values = [0.1,0.0,0.0], nodes_truenodeids = [1,0,0], "
    "nodes_falsenodeids = [2,0,0], post_transform = \"LOGISTIC\", ";

}  // namespace

TEST_CASE("An integer must be equal, however large") {
  const std::string identity = "(int64[1] x) => (int64[1] y) { y = Identity(x) }";
  const Finished result = verified(identity, "", "x,y\n1000000,1000050\n");
  CHECK(result.status == 1);
  CHECK_HAS(result.out, "y: 0 of 1 rows agree");
  CHECK(verified(identity, "", "x,y\n1000000,1000000\n").status == 0);
}

TEST_CASE("A row that the bound field cannot hold is a failure") {
  const std::string sum =
      "(int64[1,2] ids) => (float y) { c = Cast<to = 1>(ids) y = ReduceSum<keepdims = 0>(c) }";
  const std::string ids = R"({"ids": [1001, 30521]})";
  const Finished result = verified(sum, "-o app --schema doc --bind 'ids=attribute(narrow)'", ids);
  CHECK(result.status == 1);
  CHECK_HAS(result.err, "attribute(narrow)");
  CHECK(verified(sum, "-o app --schema doc --bind 'ids=attribute(pair)'", ids).status == 0);
}

TEST_CASE("A row's mask says which rows a mapped tensor has") {
  CHECK(verified("(float[1,3,2] t, float[1,3] mask) => (float y) <int64[1] k = {2}> { "
                 "s = ReduceSum<keepdims = 0>(t, k) p = Mul(s, mask) "
                 "n = ReduceSum<keepdims = 0>(mask) u = ReduceSum<keepdims = 0>(p) y = Div(u, n) }",
                 "-o app --schema doc --bind 't=attribute(rows)' --bind "
                 "'mask=present(attribute(rows))'",
                 R"({"t": [1, 2, 0, 0, 0, 0], "mask": [1, 0, 0], "y": 3})")
            .status == 0);
}

TEST_CASE("The tolerance follows the narrowest type on the way to each output") {
  const std::string graph =
      "(float[1,2] x) => (float[1,1] y, float[1,1] z) <float[2,1] w = {0.7, 1.3}> { "
      "a = Cast<to = 10>(x) b = Cast<to = 10>(w) c = MatMul(a, b) d = Tanh(c) y = Cast<to = 1>(d) "
      "z = MatMul(x, w) }";
  CHECK(verified(graph).status == 0);
  // tanh(2) is 0.96403.
  const Finished result = verified(graph, "", R"({"x": [1, 1], "y": 0.967, "z": 2.003})");
  CHECK_HAS(result.out, "y: 1 of 1 rows");
  CHECK_HAS(result.out, "z: 0 of 1 rows");
}

TEST_CASE("A string reaches ONNX Runtime whole") {
  std::string bytes = model_bytes(
      "(string[1] s) => (int64[1] y) { y = ai.onnx.ml.LabelEncoder<keys_strings = [\"a~b\"], "
      "values_int64s = [1]>(s) }");
  bytes[bytes.find("a~b") + 1] = '\0';
  const TemporaryFolder folder;
  folder.write("m.onnx", bytes);
  CHECK_HAS(shell("onnx2expr verify m.onnx", folder.path()).out, "64 of 64");
}

TEST_CASE("A difference on purpose is named, with both values") {
  const auto check = [](const Finished& result, std::string_view reason) {
    CHECK(result.status == 1);
    CHECK_HAS(result.err, reason);
    CHECK_HAS(result.err, "onnx() would serve");
  };
  check(verified("(float[N,1] x) => (int64[N] l, float[N,2] p) { l, p = "
                 "ai.onnx.ml.TreeEnsembleClassifier<" +
                 stump +
                 "class_treeids = [0,0], class_nodeids = [1,2], class_ids = [0,0], class_weights = "
                 "[-0.5, 2.0], classlabels_int64s = [0,1], base_values = [-1.2, -1.2]>(x) }"),
        "its own weights or base value");
  check(
      verified("(float[N,1] x) => (float[N,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor<" + stump +
               "target_treeids = [0,0], target_nodeids = [1,2], target_ids = [0,0], "
               "target_weights = [-0.5, 2.0], n_targets = 1>(x) }"),
      "post_transform of a single target");
  check(verified("(float[N,1] x) => (int64[N] l, float[N,2] s) { l, s = ai.onnx.ml.SVMClassifier<"
                 "classlabels_ints = [0, 1], coefficients = [1.0, -1.0], kernel_params = [1.0, "
                 "0.0, 3.0], rho = [0.0]>(x) }"),
        "linear SVM");
  check(verified("(float[N,1] x) => (int64[N,1] y) { y = ai.onnx.ml.LabelEncoder<keys_floats = "
                 "[0.0, nan], values_int64s = [0, 42], default_int64 = -1>(x) }"),
        "the key NaN");
}

TEST_CASE("Random rows reach ids beyond those that a double holds") {
  const Finished result =
      verified("(int64[1] id) => (int64[1] y) <int64[1] m = {1000}> { y = Mod(id, m) }");
  CHECK(result.status == 1);
}

TEST_CASE("The score and the exposed values are judged, and each output must be compared") {
  const std::string graph =
      "(float[1,2] x) => (float[1,2] y, float[1,2] z) { h = Neg(x) y = Relu(h) z = Log(x) }";
  const Finished result = verified(graph, "--score 'y[1]' --expose h");
  CHECK(result.status == 0);
  CHECK_HAS(result.out, "m_h: 64 of 64 rows");
  CHECK_HAS(result.out, "m_rank_score: 64 of 64 rows");
  const Finished only_nan = verified(graph, "", R"({"x": [-1, -2]})");
  CHECK(only_nan.status == 1);
  CHECK_HAS(only_nan.err, "'z'");
}

TEST_CASE("build --verify prints each model's result") {
  const App app("fields");
  app.write_beside("onnx2expr.toml",
                   "format-version = 1\npackage = 'app'\nschema = 'doc'\n[[model]]\nfile = "
                   "'pair.onnxtxt'\n[[model]]\nfile = 'quad.onnxtxt'\n");
  const Finished result = app.run("onnx2expr build --verify");
  CHECK(result.status == 0);
  CHECK_HAS(result.out, "pair_rank_score: 64 of 64 rows agree");
  CHECK_HAS(result.out, "quad_rank_score: 64 of 64 rows agree");
}

}  // namespace onnx2expr::test

#include "tests/support/ranking.h"

#include <catch2/matchers/catch_matchers_string.hpp>

#include "expr/syntax/scanner.h"
#include "tests/support/application.h"
#include "tests/support/fields.h"

// Each test follows hits through all phases of a deployed application.
namespace onnx2expr::test {
namespace {

constexpr double invalid = -1e50;

/// A copy of a folder of testdata, which has the package `app`.
class RankingCase {
 public:
  explicit RankingCase(const fs::path& name) {
    fs::copy(testdata / name, folder_.path(), fs::copy_options::recursive);
  }

  Finished attempt(const std::string& command) const { return shell(command, folder_.path()); }
  void run(const std::string& command) const {
    const Finished result = attempt(command);
    CAPTURE(command, result.err);
    REQUIRE(result.status == 0);
  }
  void add(const std::string& arguments) const {
    run("onnx2expr -o app --schema doc " + arguments);
  }
  Deployed deployed() const { return Deployed(folder_.path() / "app"); }

 private:
  TemporaryFolder folder_;
};

std::vector<expr::Values> hits_with(const std::string& feature, const expr::Names& each,
                                    const expr::Values& common = {}) {
  std::vector<expr::Values> hits;
  for (const std::string& value : each) hits.emplace_back(common)[feature] = expr::evaluate(value);
  return hits;
}

void check_scores(const std::vector<double>& actual, const std::vector<double>& expected) {
  CAPTURE(actual, expected);
  CHECK(std::ranges::equal(actual, expected, is_close));
}

}  // namespace

TEST_CASE("A child's global phase reads the model from the backend", "[java]") {
  const RankingCase later("ranking/later_child");
  later.run("onnx2expr build && cp blend.profile app/schemas/doc/");
  const auto hits = hits_with("attribute(a)", {"sqrt(-1)", "1"}, values({{"attribute(b)", "0.2"}}));
  const Deployed deployed = later.deployed();
  check_scores(deployed.rank("blend", hits), {invalid, deployed.rank("big", hits)[1] + 0.2});
  CHECK(deployed.shown_features("blend").empty());
}

TEST_CASE("A global phase may read the tensor of an output, and a score twice", "[java]") {
  const App app(schema_with(""));
  app.add("pair", "--bind 'x=[attribute(price),2]'");
  app.write("schemas/doc/blend.profile",
            "rank-profile blend inherits m { global-phase { expression: sum(m_y * 2) + "
            "m_y{d0:0,d1:0} } }");
  check_scores(Deployed(app.path()).rank("blend", hits_with("attribute(price)", {"1"})), {63});

  const RankingCase twice("ranking/overwritten_score");
  const std::vector hits = {values({{"attribute(a)", "0.9"}, {"attribute(b)", "0.2"}})};
  const std::vector<double> before = twice.deployed().rank("hybrid", hits);
  twice.run("onnx2expr migrate app --model t");
  check_scores(twice.deployed().rank("hybrid", hits), before);
}

TEST_CASE("A child's global phase may read an output of any size", "[java]") {
  for (const int size : {3, 40}) {
    const App app(schema_with("", "field tags type weightedset<string> { indexing: attribute }"));
    app.write_beside(
        "wide.onnxtxt",
        model_text(fmt::format("(float[1,2] x) => (y, first) <{}, int64[2] at = {{0, 0}}> {{ h = "
                               "MatMul(x, w) y = Relu(h) first = GatherND(y, at) }}",
                               weights("w", {2, size}))));
    app.add("wide", R"(--score first --bind 'x=[attribute(price),attribute(tags,"a b").weight]')");
    app.write("schemas/doc/near.profile",
              "rank-profile near inherits m { first-phase { expression: sum(m_y) } }");
    app.write("schemas/doc/far.profile",
              "rank-profile far inherits m { global-phase { expression: sum(m_y) } }");
    const auto hits = hits_with("attribute(price)", {"1", "sqrt(-1)"},
                                values({{R"(attribute(tags,"a b").weight)", "3"}}));
    const Deployed deployed(app.path());
    const std::vector<double> expected = deployed.rank("near", hits);
    CHECK((expected[0] > 0 && std::isnan(expected[1])));
    check_scores(deployed.rank("far", hits), expected);
  }
}

TEST_CASE("Labels that look like numbers keep their meaning in a global phase", "[java]") {
  const RankingCase labels("ranking/numeric_labels");
  labels.add(
      "model.txt --phase global --bind 'features=attribute(t)' --vocabulary features=labels.txt");
  std::vector<expr::Values> hits;
  for (const char* label : {"02134", "10001", "4006381333931", "true"})
    hits.push_back(
        values({{"attribute(t)", fmt::format("tensor<float>(k{{}}):{{\"{}\":1}}", label)}}));
  check_scores(labels.deployed().rank("model", hits), {1, 2, 3, 4});
}

TEST_CASE("A model reads what only the global phase has", "[java]") {
  const auto hits = hits_with("attribute(p)", {"1", "2", "3"}, values({{"query(a)", "2"}}));
  // The model gives x[0] + 2 * x[1].
  for (const auto& [row, expected] : std::map<std::string, std::vector<double>>{
           {"normalize_linear(attribute(p)),attribute(p)", {2, 4.5, 7}},
           {"reciprocal_rank(q,1),1", {2.25, 2 + (1. / 3), 2.5}},
           {"reciprocal_rank_fusion(q,attribute(p)),0", {2. / 63, 2. / 62, 2. / 61}},
           {"xgboost(\"xg.json\"),attribute(p)", {3, 5, 7}},
           {"relevanceScore,query(a)", {4, 4, 4}},
           {"relevanceScore + 1,relevanceScore", {1, 1, 1}}}) {
    CAPTURE(row);
    const RankingCase cells("ranking/row_cells");
    cells.add(fmt::format("pair.onnx --phase global --bind 'X=[{}]'", row));
    check_scores(cells.deployed().rank("pair", hits), expected);
    CHECK(cells.deployed().shown_features("pair").empty());
  }
}

TEST_CASE("A function that only the container has keeps a model there, and no other does",
          "[java]") {
  const App app(schema_with(
      "rank-profile own { function distance_to() { expression: abs(attribute(price) - 5) }\n"
      "function plain() { expression: 1 } }"));
  app.add("pair", "--phase global --bind 'x=[distance_to,plain]'");
  check_scores(Deployed(app.path()).rank("m", hits_with("attribute(price)", {"1", "7"})), {14, 12});

  app.run("rm app/schemas/doc/m.profile");
  app.write("schemas/doc/child.profile",
            "rank-profile child inherits m { function plain() { expression: "
            "normalize_linear(attribute(price)) } }");
  CHECK_HAS(app.refuse("pair", "--phase global --bind 'x=[plain,attribute(price)]'"),
            "only the global phase has");
  CHECK_HAS(
      app.refuse("pair", "--name n --phase global --bind 'x=[normalize_linear(relevanceScore),1]'"),
      "put that in a function");
}

TEST_CASE("A score fuses the model's ranks with others, and a hit with no value leaves them alone",
          "[java]") {
  const App app(schema_with("rank-profile own { " + quality + " }"));
  const auto hits = hits_with("attribute(price)", {"1", "2", "4"});
  const auto add = [&](const std::string& score, const char* row = "0 - attribute(price)") {
    app.add("pair",
            fmt::format("--into own --phase global --bind 'x=[{},0]' --score '{}'", row, score));
    return Deployed(app.path()).rank("own", hits);
  };
  const std::vector fused = {(1. / 61) + (1. / 63), 2. / 62, (1. / 63) + (1. / 61)};
  check_scores(add("reciprocal_rank(y) + reciprocal_rank(quality)"), fused);
  check_scores(add("reciprocal_rank_fusion(y[0], quality)"), fused);
  check_scores(
      add("normalize_linear(y) + y", "sqrt(attribute(price) * 5 - 6) * 0 + attribute(price)"),
      {invalid, 2, 5});
  CHECK_HAS(app.refuse("pair",
                       "--into own --phase second --bind 'x=[1,now]' --score 'reciprocal_rank(y)'"),
            "--phase global");
  CHECK(app.run("onnx2expr verify pair.onnxtxt --phase global --score 'reciprocal_rank(y) + y'")
            .status == 0);

  const RankingCase shop("bindings/shop");
  shop.add(
      "fn.txt --into prod --phase global --score 'reciprocal_rank(prediction) + "
      "reciprocal_rank(quality)'");
  check_scores(
      shop.deployed().rank("prod", {values({{"attribute(price)", "80"}, {"bm25(title)", "6"}})}),
      {2. / 61});
}

TEST_CASE("JSON lists what its global phase must get from the backend") {
  const App app(schema_with(""));
  const std::string json = app.run("onnx2expr pair.onnxtxt --phase global --format json").out;
  CHECK_HAS(json, R"("match_features": ["pair_rank_score"])");
  CHECK_HAS(json, R"({"name":"pair_rank_score_on_node","parameters":["_"]})");
}

TEST_CASE("The container computes a product of rows and a matrix rightly", "[java]") {
  const App app(
      schema_with("rank-profile own { function q() { expression: "
                  "tensor<float>(a[2],x[2]):[[1,2],[3,4]] * normalize_linear(attribute(price)) } }",
                  "field d type tensor<float>(r{},x[2]) { indexing: attribute }"));
  app.write_beside(
      "sim.onnxtxt",
      model_text("(float[2,2] q, float[n,2] d) => (y) { t = Transpose(d) p = MatMul(q, t) "
                 "m = ReduceMax <axes = [1]> (p) y = ReduceSum <keepdims = 0> (m) }",
                 17));
  app.add("sim", "--phase global --bind q=q --bind 'd=attribute(d)'");
  const auto hits =
      hits_with("attribute(price)", {"0", "1"},
                values({{"attribute(d)", "tensor<float>(r{},x[2]):{a:[1,10],b:[2,20],c:[30,1]}"}}));
  check_scores(Deployed(app.path()).rank("m", hits), {0, 42 + 94});
}

TEST_CASE("A .model file reads labels that look like numbers", "[java]") {
  Options options;
  options.stateless = true;
  options.bindings["features"] = "t";
  options.types["t"] = "tensor<float>(k{})";
  options.vocabularies["features"] = (testdata / "ranking/numeric_labels/labels.txt").string();
  const expr::Program program =
      convert(Source(testdata / "ranking/numeric_labels/model.txt"), options).program;
  const TemporaryFolder package;
  write_package(program, {package.path()});
  std::vector<double> scores;
  for (const char* label : {"02134", "10001", "4006381333931", "true"}) {
    const expr::Values row =
        values({{"t", fmt::format("tensor<float>(k{{}}):{{\"{}\":1}}", label)}});
    const Verdict verdict =
        ask_vespa({package.path(), program.name, {program.score_function}, {row}, true});
    REQUIRE(verdict.error == "");
    scores.push_back(verdict.rows[0].at(program.score_function).cells[0]);
  }
  check_scores(scores, {1, 2, 3, 4});
}

TEST_CASE("A child must not override what a stored field was computed with") {
  const App app(schema_with("", "field v type tensor<float>(x[64]) { indexing: attribute }"));
  app.write_beside("tower.onnxtxt",
                   model_text(fmt::format("(float[1,64] x, float[64,1] q) => (y) <{}> {{ h = "
                                          "MatMul(x, w) t = Tanh(h) y = MatMul(t, q) }}",
                                          weights("w", {64, 64}))));
  app.write("schemas/doc/child.profile",
            "rank-profile child inherits m { constants { constant(m_w) "
            "tensor<float>(d1[64],d2[64]): file:constants/w.json } }");
  CHECK_HAS(app.refuse("tower", "--bind 'x=attribute(v)' --precompute"),
            "is computed without that");
  app.write("schemas/doc/child.profile",
            "rank-profile child inherits m { function m_x() { expression: attribute(v) * 2 } }");
  app.add("tower", "--bind 'x=attribute(v)' --precompute");
}

TEST_CASE("A hit with no valid score comes last in every phase", "[java]") {
  for (const std::string phase : {"first", "second", "global"}) {
    const RankingCase unset("bindings/not_finite");
    unset.add("ctr.onnx --bind 'X=[attribute(price),query(a)]' --phase " + phase);
    unset.add("maxsim.onnx --bind 'D=attribute(tokens)' --phase " + phase);
    const Deployed deployed = unset.deployed();
    check_scores(deployed.rank("ctr", hits_with("attribute(price)", {"sqrt(-1)", "1"})),
                 {invalid, 0.7310586});
    expr::Values no_rows = values({{"query(Q)", "tensor<float>(d0[2],d1[4])(1)"}});
    no_rows["attribute(tokens)"] = expr::Tensor::zeros(expr::parse_type("tensor<float>(t{},x[4])"));
    check_scores(deployed.rank("maxsim", {no_rows}), {invalid});
  }
  const RankingCase ids("ranking/id_outside_table");
  ids.add("ids.onnx --bind 'a=attribute(a)'");
  const expr::Values hit =
      values({{"attribute(a)", "0.5"}, {"query(user_id)", "tensor(d0[1]):[1000]"}});
  check_scores(ids.deployed().rank("ids", {hit}), {invalid});
}

TEST_CASE(
    "The global phase moves the hits that it does not rank below an invalid one, in their order",
    "[java]") {
  const App app(schema_with("rank-profile own { first-phase { expression: attribute(order) } }",
                            "field order type int { indexing: attribute }"));
  app.add("pair", "--into own --phase global --rerank-count 2 --bind 'x=[attribute(price),0]'");
  std::vector<expr::Values> hits =
      hits_with("attribute(order)", {"9", "8", "7", "6"}, values({{"attribute(price)", "3"}}));
  hits[0]["attribute(price)"] = expr::Tensor::scalar(nan);
  const std::vector<double> scores = Deployed(app.path()).rank("own", hits);
  CAPTURE(scores);
  CHECK((scores[1] == 3 && scores[0] == invalid && scores[0] > scores[2] && scores[2] > scores[3] &&
         std::isfinite(scores[3])));
}

TEST_CASE("The fast forest stays off where it would round a profile's own comparisons", "[java]") {
  const RankingCase child("ranking/fast_forest_child");
  const auto is_on = [&] {
    return child.attempt("grep -q use_fast_forest app/schemas/doc/m.profile").status == 0;
  };
  child.run("cp $CORPUS/gradient_boosting_regressor_skl/model.onnx m.onnx");
  child.run(R"(printf 'package = "app"\n[[model]]\nfile = "m.onnx"\n' > onnx2expr.toml)");
  child.run("onnx2expr build");
  CHECK_FALSE(is_on());

  child.run("mv app/schemas/doc/mine.profile . && onnx2expr build");
  CHECK(is_on());
  child.run(
      "printf 'rank-profile mine inherits m { function inline early() { expression: if(now < 5, 0, "
      "1) }\\n"
      "second-phase { expression: early + (if(now < 7, 0, 1)) } }' > app/schemas/doc/mine.profile");
  const Finished check = child.attempt("onnx2expr build --check");
  CHECK(check.status == 1);
  CHECK_HAS(check.err, "the profile 'mine'");
}

TEST_CASE("A profile that ZooKeeper could not hold is refused") {
  const App app(schema_with(""));
  Options options;
  options.schema = read_schema(app.path(), "doc");
  expr::Program program = convert(Source(app.folder() / "pair.onnxtxt"), options).program;
  program.statements.push_back("# " + std::string(52'428'800, 'x'));
  CHECK_THROWS_WITH(write_package(program, {app.path(), "doc"}),
                    Catch::Matchers::ContainsSubstring("ZooKeeper"));
}

}  // namespace onnx2expr::test

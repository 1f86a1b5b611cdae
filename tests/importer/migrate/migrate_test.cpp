#include <nlohmann/json.hpp>

#include "expr/base/files.h"
#include "importer/migrate/migrate.h"
#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

std::string pair_graph(int weight = 10) {
  return fmt::format(
      "(float[1,2] x) => (float[1,1] y) <float[2,1] w = {{1, {}}}> {{ y = MatMul(x, w) }}", weight);
}

const std::string row_function =
    "function row() { expression: tensor<float>(d0[1],d1[2]):[[5, attribute(price)]] }\n";
const std::string first_phase = "first-phase { expression: sum(onnx(m)) }\n";

std::string block(const std::string& name = "m", const std::string& rest = "input x: row") {
  return fmt::format("onnx-model {0} {{\nfile: files/{0}.onnx\n{1}\n}}\n", name, rest);
}

/// The profile `p`, and the model `m`, which by default gives 5 + 10 * price for `row`.
struct Served : App {
  explicit Served(const std::string& profile, const std::string& graph = pair_graph())
      : App(schema_with("rank-profile p {\n" + profile + "}")) {
    write("files/m.onnx", model_bytes(graph));
  }

  double first(const std::string& profile = "p") const { return score(profile, {}, "firstphase"); }

  std::string migrate(const std::string& options = "") const {
    const Finished result = run("onnx2expr migrate app " + options);
    CAPTURE(result.out, result.err);
    REQUIRE(result.status == 0);
    return result.out + result.err;
  }

  /// It must change nothing.
  std::string keep(const std::string& options = "", int status = 0) const {
    const std::string before = listing();
    const Finished result = run("onnx2expr migrate app " + options);
    CAPTURE(result.out, result.err);
    CHECK(result.status == status);
    CHECK(listing() == before);
    return result.out + result.err;
  }
};

}  // namespace

TEST_CASE("A migration edits only the block, the uses and the parents", "[java]") {
  const Served app("");
  const auto schema = [](std::string_view parents, std::string_view own, std::string_view use) {
    return schema_with(
        fmt::format("\trank-profile p{} {{ # ours\n\t\t# onnx(m) is the ranker\n{}\t\t{}"
                    "\t\tfirst-phase {{ expression:  sum( {} )+1 }}\n\t}}",
                    parents, own, row_function, use));
  };
  app.write("schemas/doc.sd",
            schema("", "\t\tonnx-model m {\n\t\t\tfile: files/m.onnx\n\t\t\tinput x: row\n\t\t}\n",
                   "onnx(m).y"));
  CHECK(app.first() == 16);
  CHECK_HAS(app.keep("--dry-run"), "\n+\t\tfirst-phase { expression:  sum( m_y )+1 }\n");
  CHECK(!fs::exists(app.folder() / "onnx2expr.toml"));
  CHECK_HAS(app.migrate(), "times faster");
  CHECK(app.read() == schema(" inherits m", "", "m_y"));
  CHECK(app.first() == 16);
  CHECK(app.read("files/m.onnx") == model_bytes(pair_graph()));
  CHECK_HAS(app.keep(), "Nothing to migrate");

  app.write("files/m.onnx", model_bytes(pair_graph(20)));
  CHECK(app.run("onnx2expr build --check").status == 1);
  CHECK(app.run("onnx2expr build --verify && onnx2expr build --check").status == 0);
  CHECK(app.first() == 26);
}

TEST_CASE("A migration extends a project, whose shared keys do not reach the migrated model",
          "[java]") {
  const Served app(block() + row_function + first_phase);
  const std::string project =
      "# Ours\r\nformat-version = 1\r\npackage = 'app'\r\nschema = 'doc'\r\nphase = 'second'\r\n"
      "[[model]]\r\nfile = 'pair.onnxtxt'";
  app.write_beside("mine.toml", project);
  REQUIRE(app.run("onnx2expr build mine.toml").status == 0);
  app.migrate("--project mine.toml");
  CHECK(read_file(app.folder() / "mine.toml").starts_with(project + "\r\n"));
  CHECK(app.run("onnx2expr build --check mine.toml").status == 0);
  CHECK(app.first() == 15);
  CHECK(app.property("p", "vespa.rank.secondphase") == "");
}

TEST_CASE("A migration whose project cannot be written changes nothing") {
  const Served app(block() + row_function + first_phase);
  app.write_beside("broken.toml", "[[model");
  CHECK_HAS(app.keep("--project broken.toml", 4), "line 1");
  app.keep("--project broken.toml/inside.toml", 5);
}

TEST_CASE("A plan is not applied to a file that has changed since") {
  const Served app(block() + row_function + first_phase);
  const Migration plan = plan_migration(app.path());
  app.write("schemas/doc.sd", app.read() + "# later\n");
  const std::string before = app.listing();
  CHECK_THROWS_AS(apply_migration(plan), Error);
  CHECK(app.listing() == before);
}

TEST_CASE("A name that changes in a list of features is reported, and a function's stays",
          "[java]") {
  const Served app(block() + row_function + first_phase +
                   "function out() { expression: onnx(m).y }\nmatch-features: out\n"
                   "summary-features { onnx(m) }\n");
  const std::string said = app.migrate();
  CHECK_HAS(said, "in summary-features of 'p', onnx(m).y becomes m_y");
  CHECK(!has(said, "in match-features"));
  CHECK_HAS(app.property("p", "vespa.summary.feature"), "m_y");
  CHECK_HAS(app.property("p", "vespa.match.feature"), "out");
}

TEST_CASE("A model that would not gain stays, unless all are asked for", "[java]") {
  const auto check = [](const Served& app, const std::string& reason, const std::string& phase) {
    const double before = app.score("p", {}, phase);
    CHECK_HAS(app.keep(), reason);
    CHECK_HAS(app.migrate("--all"), "migrate: by --all");
    CHECK(std::fabs(app.score("p", {}, phase) - before) <= 1e-4 * std::fabs(before));
  };
  const Served global(block() + row_function + "global-phase { expression: sum(onnx(m)) }\n");
  CHECK_HAS(global.run("onnx2expr migrate app --dry-run").out, "migrate: ");
  std::string services = global.read("services.xml");
  for (int node = 1; node < 40; ++node)
    services.insert(services.find("</nodes>"),
                    fmt::format(R"(<node hostalias="node" distribution-key="{}"/>)", node));
  global.write("services.xml", services);
  check(global, "each of 40 content nodes", "globalphase");
  check(Served(block() + row_function + first_phase,
               "(float[1,2] x) => (float[1,1] y) <float a = {0}, float b = {20000}, float c = {1}, "
               "int64[2] s = {-1, 1}> { r = Range(a, b, c) t = Reshape(r, s) u = Add(t, x) v = "
               "Sin(u) w = Exp(v) y = ReduceMax(w) }"),
        "would be slower", "firstphase");
  const Served on_gpu(block("m", "input x: row\ngpu-device: 0") + row_function + first_phase);
  CHECK_HAS(on_gpu.keep(), "keep: it asks for a GPU");
  on_gpu.migrate("--all");
  CHECK(on_gpu.first() == 15);
}

TEST_CASE("A model that cannot keep its scores stays, with the reason") {
  const std::string profile = block() + row_function + first_phase;
  CHECK_HAS(Served(profile, "(float[1,2] x) => (float[1,2] y) { y = RandomUniformLike(x) }")
                .keep("--all"),
            "an operator is in the way: RandomUniformLike");
  const std::string differs =
      Served(
          profile,
          "(float[1,2] x) => (float[1,1] y) { y = ai.onnx.ml.SVMRegressor<coefficients = [1.0, "
          "2.0], rho = [0.0], kernel_params = [1.0, 0.0, 3.0], post_transform = \"LOGISTIC\">(x) }")
          .keep("--all");
  CHECK_HAS(differs, "the served score would change");
  CHECK_HAS(differs, "onnx() would serve");
  CHECK_HAS(Served(block("absent") + "first-phase { expression: sum(onnx(absent)) }\n").keep(),
            "its file files/absent.onnx is missing");
  CHECK_HAS(Served(block() + row_function).keep(), "no profile uses it");
  CHECK_HAS(Served(block() + first_phase).keep(),
            "reads row, which in the profile 'p' is not defined");
  CHECK_HAS(
      Served(block() + "function row() { expression: tensor(d0[2])(1) }\n" + first_phase).keep(),
      "does not fit the shape [1,2]");
}

TEST_CASE("A model may read another, and only those that are named move", "[java]") {
  const std::string profile = block() + block("n", "input x: twice") + row_function +
                              "function twice() { expression: concat(onnx(m), onnx(m), d1) }\n"
                              "first-phase { expression: sum(onnx(n)) }\n";
  for (const std::string options : {"", "--model m", "--model n"}) {
    CAPTURE(options);
    const Served app(profile);
    app.write("files/n.onnx", model_bytes(pair_graph(2)));
    CHECK_HAS(app.keep("--model o", 2), "there is no onnx-model or booster 'o'");
    app.migrate(options);
    CHECK(occurrences(app.read(), "onnx-model") == (options.empty() ? 0 : 1));
    CHECK(app.run("onnx2expr build --check").status == 0);
    app.migrate();
    CHECK(!has(app.read(), "onnx"));
    CHECK(app.first() == 45);
    CHECK(app.run("onnx2expr build --check").status == 0);
  }
}

TEST_CASE("Integer inputs are cut toward zero, and narrow outputs keep their cells", "[java]") {
  const Served app(
      block() +
          "function row() { expression: tensor(d0[2]):[2.9, -2.9 * attribute(price)] }\n"
          "function out() { expression: onnx(m) }\n"
          "first-phase { expression: sum(out * tensor(d0[2]):[1, 10]) }\n",
      "(int64[2] x) => (int8[2] y) { s = Add(x, x) y = Cast<to = 3>(s) }");
  CHECK(app.first() == 4 - 40);
  app.migrate();
  CHECK(app.first() == 4 - 40);
  CHECK(app.property("p", "rankingExpression(out).type") == "tensor<int8>(d0[2])");
}

TEST_CASE("A model under models/ stays there for stateless use", "[java]") {
  const Served app(row_function + "onnx-model m {\nfile: models/m.onnx\ninput x: row\n}\n" +
                   first_phase);
  app.write("models/m.onnx", model_bytes(pair_graph()));
  app.migrate();
  CHECK(app.first() == 15);
  CHECK(fs::exists(app.path() / "models/m.onnx"));
}

TEST_CASE("A booster moves without being named, and its project says how many classes it has",
          "[java]") {
  const Served app(block() + row_function + first_phase +
                   "second-phase { expression: xgboost(\"trees.json\") }\n");
  app.write("models/trees.json",
            R"json([{"nodeid": 0, "split": "attribute(price)", "split_condition": 2, "yes": 1,
               "no": 2, "missing": 1, "children": [{"nodeid": 1, "leaf": 3}, {"nodeid": 2, "leaf": 4}]}])json");
  const auto row = nlohmann::json::parse(app.run("onnx2expr migrate app --dry-run --json").out)
                       .at("models")
                       .back();
  CHECK(row.at("onnx_microseconds").get<double>() > 0);
  CHECK(row.at("expression_microseconds").get<double>() > 0);
  CHECK_HAS(row.at("reason").get<std::string>(), "about as fast");
  CHECK_HAS(app.run("onnx2expr inspect app/models/trees.json --classes 1").out, "xgboost()");
  app.migrate();
  CHECK_HAS(app.read(), "second-phase { expression: trees_rank_score }");
  CHECK_HAS(app.run("cat onnx2expr.toml").out, "classes = 1");
  CHECK(app.first() == 15);
}

}  // namespace onnx2expr::test

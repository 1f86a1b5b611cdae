#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

/// Writes `NAME.onnxtxt`, whose weights go into a file.
void train(const App& app, const std::string& name, int size, unsigned seed = 1) {
  app.write_beside(name + ".onnxtxt",
                   model_text(fmt::format("(float[{}] x) => (y) <{}> {{ y = MatMul(x, w) }}", size,
                                          weights("w", {size}, seed))));
}

Finished build(const App& app, const std::string& models, const std::string& options = "") {
  app.write_beside("onnx2expr.toml", "package = 'app'\nschema = 'doc'\n" + models);
  return app.run("onnx2expr build " + options);
}

}  // namespace

TEST_CASE("A constant's file stays while any profile names it", "[java]") {
  const App app(schema_with(""));
  train(app, "net", 70);
  app.add("net", "");
  app.run(
      "sed 's/rank-profile m/rank-profile old/' app/schemas/doc/m.profile > "
      "app/schemas/doc/old.profile");
  train(app, "net", 70, 2);
  CHECK_HAS(app.refuse("net", ""), "two constants in files are called 'm_w'");
  app.run("sed -i 's/m_w/old_w/' app/schemas/doc/old.profile");
  app.add("net", "");
  CHECK(occurrences(app.listing(), "constants/m-") == 2);
  CHECK(ask_vespa({app.path(), "old"}).error == "");
  app.run("rm app/schemas/doc/old.profile");
  app.add("net", "");
  CHECK(occurrences(app.listing(), "constants/m-") == 1);
}

TEST_CASE("Models that share a query input are retrained together", "[java]") {
  for (const char* into : {"", "into = 'mine'\n"}) {
    const App app(schema_with("rank-profile mine {}"));
    const std::string project =
        into +
        std::string(
            "bind.x = 'query(q)'\n[[model]]\nfile = 'a.onnxtxt'\n[[model]]\nfile = 'b.onnxtxt'\n");
    for (const int size : {70, 80}) {
      train(app, "a", size);
      train(app, "b", size, 2);
      const Finished result = build(app, project);
      CAPTURE(result.err);
      CHECK(result.status == 0);
      CHECK(build(app, project, "--check").status == 0);
      CHECK(app.property("b", "vespa.type.query.q") == fmt::format("tensor<float>(d0[{}])", size));
    }
    train(app, "b", 90);
    CHECK(build(app, project).status == (*into == '\0' ? 0 : 2));
  }
}

TEST_CASE("A model may read one that comes later in the project, on the first build too",
          "[java]") {
  const App app(schema_with(
      "rank-profile mine inherits first { function quality() { expression: first_rank_score } }"));
  const std::string project =
      "file = 'pair.onnxtxt'\n"
      "[[model]]\nname = 'third'\nbind.x = ['quality', 'attribute(price)']\n"
      "[[model]]\nname = 'second'\ninherits = ['first']\nexpose = ['y']\nbind.x = "
      "['attribute(price)', 'now']\n"
      "[[model]]\nname = 'first'\nexpose = ['y']\nbind.x = ['attribute(price)', "
      "'attribute(price)']\n";
  CHECK(besides_unset(build(app, project).err) == "");
  CHECK(build(app, project, "--check").status == 0);
  CHECK(app.score("third", {}, "third_rank_score") == 21);
  CHECK_HAS(app.property("second", "vespa.match.feature"), "first_y");
}

TEST_CASE("A wrong request in a project changes nothing, and a model that has left it is named",
          "[java]") {
  const App app(schema_with(""));
  const std::string pair = "[[model]]\nfile = 'pair.onnxtxt'\n";
  const std::string before = app.listing();
  CHECK(
      build(app, pair + "[[model]]\nfile = 'quad.onnxtxt'\nbind.x = 'attribute(none)'\n").status ==
      2);
  CHECK(app.listing() == before);
  app.write("schemas/doc/mine.profile", "rank-profile mine {}");
  CHECK_HAS(build(app, "into = 'mine'\nphase = 'second'\n" + pair + pair + "name = 'other'\n").err,
            "both 'pair' and 'other' are to be the second-phase of 'mine'");
  CHECK(build(app, pair).status == 0);
  const Finished renamed = build(app, pair + "name = 'a__b'\n");
  CHECK(renamed.status == 0);
  CHECK_HAS(renamed.err,
            "pair.profile: onnx2expr wrote this file, but for no model of this project");
  CHECK(app.score("a__b", values({{"query(x)", "tensor<float>(d0[1],d1[2]):[[1, 2]]"}}),
                  "a__b_rank_score") == 21);
}

TEST_CASE("A name keeps its underscores beside any name from the model") {
  Options options;
  options.name = "a__b";
  const Source source = model(fmt::format(
      R"((float[70] x) => ("y/0") <{}> {{ "y/0" = MatMul(x, "/w") }})", weights("\"/w\"", {70})));
  const expr::Program program = convert(source, options).program;
  CHECK(program.constants.at(0).name == "a__b_w");
  CHECK(program.outputs.at(0).function == "a__b_y_0");
}

TEST_CASE("A binding at the top of a project reaches every model that has the input", "[java]") {
  const App app("fields");
  const std::string models =
      "[[model]]\nfile = 'flag_and_count.onnxtxt'\nname = 'm'\nbind.b = 'attribute(stock)'\n"
      "[[model]]\nfile = 'pair.onnxtxt'\nbind.x = 'attribute(pair)'\n";
  CHECK(besides_unset(build(app, "bind.i = 'attribute(price)'\nbind.b = 'now'\n" + models).err) ==
        "");
  CHECK(app.score("m", values({{"attribute(stock)", "0"}, {"attribute(price)", "4"}})) == 4);
  CHECK_HAS(build(app, "bind.j = 'attribute(price)'\n" + models).err,
            "line 3: bind: no model has 'j'");
}

TEST_CASE("inspect --init keeps every option, and inspect exits with 2 on a wrong one") {
  const App app("own_profile");
  app.write_beside("open.onnxtxt",
                   model_text("(float[batch,n] x, float[2] k, float[1] \"q.1\") => (y) { s = "
                              "ReduceSum(x) t = ReduceSum(k) y = Sum(s, t, \"q.1\") }"));
  const std::string options =
      R"( open.onnxtxt -o app --schema doc --name m --dim n=2 --shape x=1x2 --const 'k=[1, null]' --max-length 3 )"
      R"(--bind 'x=[quality, attribute(price)]' --bind 'q.1=query(q)' --type 'query(q)=double' --cut-rows --output y --output t )"
      R"(--expose s --score 'y[0]' --phase second --rerank-count 9 --into mine --no-optimize --limit nodes=1000)";
  REQUIRE(app.run("onnx2expr inspect --init" + options).status == 0);
  INFO(app.run("cat onnx2expr.toml").out);
  CHECK(besides_unset(app.run("onnx2expr build").err) == "");
  CHECK(app.run("onnx2expr --check" + options).status == 0);

  for (const char* wrong : {"--bind z=a", "--bind 'x=[now]'", "--output z", "--rerank-count 3",
                            "--name 1", "-o app --schema doc --inherits none"}) {
    CAPTURE(wrong);
    CHECK(app.run(std::string("onnx2expr inspect pair.onnxtxt ") + wrong).status == 2);
  }
  CHECK(app.run("onnx2expr inspect open.onnxtxt").status == 0);
}

}  // namespace onnx2expr::test

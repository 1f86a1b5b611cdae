#include <nlohmann/json.hpp>

#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

/// A look-up in a table that is computed at conversion, so that the model's text stays short.
void write_table(const App& app, int rows) {
  app.write_beside(
      "table.onnxtxt",
      model_text(fmt::format(
          R"((int64[1] id) => (y) <float zero = {{0}}, float end = {{{}}}, float one = {{1}}, int64[2] shape = {{-1, 50}}> {{
        cells = Range(zero, end, one) table = Reshape(cells, shape) y = Gather(table, id) }})",
          rows * 50)));
}

nlohmann::json json_of(const App& app, const std::string& arguments) {
  return nlohmann::json::parse(app.run("onnx2expr " + arguments).out);
}

}  // namespace

TEST_CASE(
    "After writing, a summary has the files, the profile, the score, the cost and what next") {
  const App app(schema_with("rank-profile mine {}"));
  const std::string command =
      "onnx2expr pair.onnxtxt -o app --schema doc --into mine --phase second";
  const std::string summary = app.run(command).out;
  for (const char* part :
       {"wrote app/schemas/doc/pair.profile\n", "edited app/schemas/doc.sd\n",
        "the profile 'mine' ranks by pair_rank_score in its second phase\n",
        "estimated cost: ", "next: vespa deploy app, and query with ranking=mine\n"})
    CHECK_HAS(summary, part);
  const std::string again = app.run(command).out;
  CHECK(again.starts_with("app is up to date\n"));
  CHECK(!has(again, "next"));
  CHECK(app.run(command + " --rerank-count 5 --quiet").out == "");
}

TEST_CASE("Large constants are binary by default, and get a warning as text") {
  const App app(schema_with(""));
  write_table(app, 21'000);
  const std::string warning = app.add("table", "--constants json");
  CHECK_HAS(warning, "MB as JSON");
  CHECK_HAS(warning, "--constants binary: 4.2 MB");
  CHECK_HAS(app.read("schemas/doc/m.profile"), "--constants json");
  CHECK(!has(app.add("table", ""), "warning"));
  CHECK_HAS(app.listing(), ".tbf");
  CHECK(!has(app.listing(), ".json"));
  CHECK(ask_vespa({app.path(), "m"}).error == "");
  write_table(app, 100);
  app.add("table", "");
  CHECK_HAS(app.listing(), ".json");
  CHECK(!has(app.listing(), ".tbf"));
}

TEST_CASE("With a global phase, the warning counts the profiles that load the constants") {
  const App app(schema_with("rank-profile a {} rank-profile b inherits a {}"));
  write_table(app, 4'000);
  CHECK(!has(app.add("table", "--into a --constants json"), "warning"));
  app.write("schemas/doc/c.profile", "rank-profile c { global-phase { expression: 1 } }");
  const std::string warning = app.add("table", "--into a --constants json");
  CHECK_HAS(warning, "loads them again for each profile");
  CHECK_HAS(warning, " s for 3");
}

TEST_CASE("In the global phase, inspect, the summary and the budget have one figure") {
  const App app(schema_with(""));
  const std::string model =
      "$CORPUS/mlp_relu_ts13/model.onnx --phase global --bind 'features=attribute(f)' ";
  const double cost = json_of(app, "inspect --json " + model)["microseconds_per_document"];
  CHECK(json_of(app, model + "--json")["models"][0]["microseconds_per_document"] == cost);
  CHECK(app.run(fmt::format("onnx2expr {} --max-cost {}", model, cost * 1.01)).status == 0);
  CHECK(app.run(fmt::format("onnx2expr {} --max-cost {}", model, cost * 0.99)).status == 4);
}

TEST_CASE("Progress shows on a terminal, and nowhere else") {
  const App app(schema_with(""));
  // The conversion lasts for as long as its pipe stays empty.
  const std::string script = R"py(
import os, pty, subprocess, sys
screen, terminal = pty.openpty()
os.mkfifo("slow.onnx")
process = subprocess.Popen(["onnx2expr", "slow.onnx"], stdout=subprocess.DEVNULL, stderr=terminal)
print(os.read(screen, 200))
with open("slow.onnx", "w") as pipe:
    pipe.write(open("pair.onnxtxt").read())
sys.exit(process.wait()))py";
  app.write_beside("watch.py", script);
  const Finished watched = app.run("python watch.py");
  CHECK(watched.status == 0);
  CHECK_HAS(watched.out, "slow.onnx: reading");
  CHECK(!has(app.run("(sleep 0.4; cat pair.onnxtxt) > slow.onnx & onnx2expr slow.onnx").err,
             "reading"));
}

TEST_CASE("Each command's help has examples that run, and no list of internal names") {
  const App app(
      schema_with("rank-profile hybrid { function features() { expression: "
                  "tensor<float>(x[2]):[attribute(price), 1] } }",
                  "field title type string { indexing: index }"));
  app.write_beside("ranker.onnx", model_text("(float[1,2] X) => (y) { y = ReduceSum(X) }"));
  app.write_beside("rows.jsonl", R"({"X": [1, 2]})");
  app.write_beside("docs.jsonl", R"({"put": "id:a:doc::1", "fields": {"price": 1}})");
  for (const std::string name :
       {"", "inspect", "verify", "eval", "build", "migrate", "ops", "feed"}) {
    const std::string help = app.run("onnx2expr " + name + " --help").out;
    CAPTURE(help);
    CHECK(!has(help, ":{"));
    REQUIRE(has(help, "\n  onnx2expr " + name));
    if (name == "feed") {
      app.run("echo 'precompute = true' >> onnx2expr.toml; onnx2expr build");
    }
    const Finished examples =
        app.run(fmt::format("(echo 'vespa() {{ cat; }}'; onnx2expr {} --help | "
                            "sed -n '/^Example/,$p' | grep '^  onnx2expr') | bash -eo pipefail",
                            name));
    CAPTURE(examples.err);
    CHECK(examples.status == 0);
  }
}

TEST_CASE("eval takes a file of rows, and gives each output and the score as JSON") {
  const App app(schema_with(""));
  app.write_beside("rows.csv", "x[0],x[1]\n1,2\n3,\n");
  const auto result = json_of(app, "eval pair.onnxtxt --data rows.csv --json");
  CHECK(result["scores"] == nlohmann::json::array({21, -1e50}));
  CHECK(result["outputs"]["y"]["rows"][0]["shape"] == nlohmann::json::array({1, 1}));
  CHECK(result["outputs"]["y"]["rows"][0]["cells"] == nlohmann::json::array({21}));
}

}  // namespace onnx2expr::test

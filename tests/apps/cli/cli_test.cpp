#include <nlohmann/json.hpp>

#include "expr/base/files.h"
#include "tests/support/corpus.h"
#include "tests/support/models.h"
#include "tests/support/shell.h"

namespace onnx2expr::test {
namespace {

using nlohmann::json;

/// A folder with a model that doubles its input, and one that cannot be converted.
struct Folder : TemporaryFolder {
  Folder() {
    write("twice.onnx", model_text("(float[batch,2] x) => (y) <float[2] w = {2, 2}> { [scale] s = "
                                   "Mul(x, w) [add] y = ReduceSum(s) }"));
    write("bad.onnx", model_text("(float[2,2] x) => (y) { [det] y = Det(x) }"));
  }
  Finished run(const std::string& command) const { return shell(command, path()); }
};

}  // namespace

TEST_CASE("Each kind of failure has its exit status, and prints no result") {
  const Folder folder;
  for (const auto& [command, status] : std::map<std::string, int>{
           {"onnx2expr", 2},
           {"onnx2expr twice.onnx --nope", 2},
           {"onnx2expr twice.onnx --dim batch=x", 2},
           {"onnx2expr twice.onnx --format xml", 2},
           {"onnx2expr twice.onnx --check", 2},
           {"onnx2expr twice.onnx -o app", 2},
           {"onnx2expr twice.onnx --output z", 2},
           {"onnx2expr twice.onnx --const x=[1,2,3]", 2},
           {"onnx2expr bad.onnx", 3},
           {"onnx2expr absent.onnx", 4},
           {"onnx2expr eval '1 +'", 4},
           {"onnx2expr twice.onnx --max-size 10", 4},
           {"onnx2expr twice.onnx --max-cost 0.0001", 4},
           {"onnx2expr twice.onnx >/dev/full", 5},
           {"set -o pipefail; onnx2expr $CORPUS/dlrm_dynamo18/model.onnx | true", 5},
           {"onnx2expr twice.onnx --format model -o twice.onnx/app", 5}}) {
    const Finished result = folder.run(command);
    CAPTURE(command, result.err);
    CHECK(result.status == status);
    CHECK(result.out.empty());
    CHECK(has(result.err, "error: "));
  }
  CHECK_HAS(folder.run("onnx2expr --help").out, "Examples:");
  CHECK_HAS(folder.run("onnx2expr verify --help").out, "--rtol");
  CHECK(folder.run("onnx2expr --version").out == fmt::format("onnx2expr {}\n", version()));
}

TEST_CASE("The JSON output has the members of its contract") {
  const Folder folder;
  const json result = json::parse(folder
                                      .run("mv twice.onnx '2 größer.onnx'; onnx2expr '2 "
                                           "größer.onnx' --format json --shape x=3x2")
                                      .out);
  CHECK(result["format_version"] == 1);
  CHECK(result["name"] == "model_2_gr_er");
  CHECK(
      result["inputs"] ==
      R"x([{"name": "x", "dtype": "float", "source": "query(x)", "type": "tensor<float>(d0[3],d1[2])"}])x"_json);
  CHECK(
      result["constants"] ==
      R"x([{"name": "model_2_gr_er_w", "type": "tensor<float>(d1[2])", "values": [2, 2]}])x"_json);
  CHECK(result["outputs"][0]["type"] == "tensor<float>(d0[1],d1[1])");
  CHECK(result["outputs"][0]["function"] == "model_2_gr_er_y");
  CHECK(result["score_function"] == result["functions"].back()["name"]);
  const json labels = json::parse(
      folder.run("onnx2expr $CORPUS/logreg_multiclass_strlabels_skl/model.onnx --format json")
          .out)["outputs"];
  CHECK(labels[0]["labels"].size() > 2);
  CHECK(labels[0]["labels"] == labels[1]["labels"]);
}

TEST_CASE("eval runs expressions and models, and a model may come on standard input") {
  const Folder folder;
  CHECK(folder.run("onnx2expr eval 'x * 2' --input 'x=tensor<float>(d0[2]):[0.1, 4]'").out ==
        "tensor<float>(d0[2]):[0.2, 8]\n");
  CHECK(folder.run("onnx2expr eval twice.onnx --input x=[1,2]").out ==
        "y = tensor<float>(d0[1],d1[1]):[[6]]\n");
  CHECK(folder.run("onnx2expr - --name twice --format expr <twice.onnx").out ==
        folder.run("onnx2expr twice.onnx --format expr").out);
  CHECK_HAS(folder.run("onnx2expr twice.onnx --format expr --const x=[[1,2]]").out,
            "twice_rank_score = 6");
}

TEST_CASE("Diagnostics come as text, JSON or GitHub's annotations, and plain off a terminal") {
  const Folder folder;
  CHECK(!has(folder.run("onnx2expr bad.onnx").err, "\x1b"));
  const json line = json::parse(folder.run("onnx2expr bad.onnx --diagnostics json").err);
  CHECK(line["node"] == "det");
  CHECK(line["file"] == "bad.onnx");
  CHECK(folder.run("onnx2expr bad.onnx --diagnostics github")
            .err.starts_with("::error file=bad.onnx::'det' (Det"));
  CHECK_HAS(folder.run("onnx2expr twice.onnx").err, "warning: ");
  CHECK(folder.run("onnx2expr twice.onnx --quiet").err.empty());
  const std::string on_terminal = R"(python -c 'import pty; pty.spawn(["onnx2expr", "bad.onnx"])')";
  CHECK(has(folder.run("NO_COLOR= " + on_terminal).out, "\x1b[1;31m"));
  CHECK(!has(folder.run("NO_COLOR=1 " + on_terminal).out, "\x1b"));
  CHECK_HAS(folder
                .run("onnx2expr $CORPUS/bert_cross_encoder_ts17/model.onnx --dim sequence=12 "
                     "--format model")
                .err,
            "times slower");
}

TEST_CASE("The schema may be left out where the package has only one") {
  const Folder folder;
  folder.write(
      "app/schemas/doc.sd",
      "schema doc { document doc { field v type tensor<float>(x[2]) { indexing: attribute } } }");
  const auto run = [&](const char* command) {
    return folder.run(fmt::format("onnx2expr {} -o app --bind 'x=attribute(v)'", command));
  };
  const std::array commands = {"twice.onnx", "inspect twice.onnx", "verify twice.onnx",
                               "eval twice.onnx --input 'x=[[1,2]]'"};
  for (const char* command : commands) {
    const Finished finished = run(command);
    CAPTURE(command, finished.err);
    CHECK(finished.status == 0);
    CHECK(!has(finished.err, "is taken to be"));
  }
  folder.write("app/schemas/user.sd", "schema user { document user {} }");
  for (const char* command : commands) {
    CHECK(run(command).status == 2);
    CHECK_HAS(run(command).err, "several schemas: doc, user\n  hint: add --schema NAME");
  }
}

TEST_CASE("inspect describes what converts and what does not") {
  const Folder folder;
  CHECK_HAS(folder.run("onnx2expr inspect bad.onnx").out, "It cannot be converted:\n  'det'");
  const json open =
      json::parse(folder.run("onnx2expr inspect --json $CORPUS/din_ts13/model.onnx").out);
  CHECK(open["convertible"] == false);
  CHECK(open["inputs"][0]["open_sizes"] == json{"history"});
  const std::string text =
      folder.run("onnx2expr inspect $CORPUS/din_ts13/model.onnx --dim history=10").out;
  for (const char* part : {"matrix product", "Depth: ", "us per query", "Advice: "})
    CHECK_HAS(text, part);
  CHECK_HAS(folder.run("onnx2expr inspect --dot twice.onnx --bind 'x=attribute(x)'").out,
            "twice_x [fillcolor=orange");
}

TEST_CASE("build converts a project, checks it, and points at a misspelt key") {
  const Folder folder;
  folder.write("app/schemas/doc.sd", "schema doc { document doc {} }");
  REQUIRE(folder.run("onnx2expr inspect twice.onnx --init").status == 0);
  CHECK(folder.run("onnx2expr inspect twice.onnx --init").status == 5);
  CHECK(folder.run("onnx2expr build --check").status == 1);
  CHECK(
      folder
          .run("onnx2expr build --verify && cd / && onnx2expr build --check $OLDPWD/onnx2expr.toml")
          .status == 0);

  const std::string project =
      "package = 'app'\nschema = 'doc'\n[[model]]\nfile = 'twice.onnx'\nshape.x = [1, 2]\nbind.x = "
      "['query(a)', 'bm25(b)']\n";
  folder.write("onnx2expr.toml", project + "[[model]]\nfile = 'bad.onnx'\n");
  CHECK(folder.run("onnx2expr build").status == 3);
  CHECK_HAS(read_file(folder.path() / "app/schemas/doc/twice.profile"), "bm25(b)");
  folder.write("onnx2expr.toml", project + "phaze = 'none'\n");
  CHECK_HAS(folder.run("onnx2expr build").err,
            "line 7: the key 'phaze' is not known\n  hint: did you mean 'phase'?");
  folder.write("onnx2expr.toml", project + "[[model]]\nfile = 'twice.onnx'\n");
  CHECK_HAS(folder.run("onnx2expr build").err, "two models would both be called 'twice'");
}

TEST_CASE("verify passes on every exported model", "[corpus]") {
  const int rows = is_sanitized ? 8 : 64;
  for (const std::string& name : CorpusModel::names()) {
    std::string command =
        fmt::format("onnx2expr verify $CORPUS/{}/model.onnx --rows {}", name, rows);
    for (const auto& [symbol, size] : CorpusModel(name).options.dims)
      command += fmt::format(" --dim {}={}", symbol, size);
    const Finished result = shell(command);
    CAPTURE(name, result.err);
    CHECK(result.status == 0);
    CHECK(has(result.out, fmt::format("{0} of {0} rows agree", rows)));
  }
  CHECK_HAS(
      shell(
          "onnx2expr verify $CORPUS/mmoe_ts13/model.onnx --data $CORPUS/mmoe_ts13/test_data_set_0")
          .out,
      "1 of 1 rows agree");
}

TEST_CASE("verify catches and locates a wrong weight, and fails when it compares nothing") {
  const Folder folder;
  const Finished planted = folder.run(
      "sed 's/{2, 2}/{2, 2.5}/' twice.onnx >planted.onnx; onnx2expr verify planted.onnx "
      "--reference twice.onnx");
  CHECK(planted.status == 1);
  CHECK_HAS(planted.err, "random row 1, output 'y'");
  CHECK_HAS(planted.err, "the first node that differs is 'scale' (Mul");
  CHECK(folder.run("onnx2expr verify planted.onnx --reference twice.onnx --atol 10").status == 0);
  CHECK(folder.run("onnx2expr verify twice.onnx --rows 0").status == 1);
  CHECK_HAS(folder.run("ONNX2EXPR_RUNTIME=absent.so onnx2expr verify twice.onnx").err,
            "cannot load ONNX Runtime");
}

TEST_CASE("verify survives a model that divides integers") {
  const Folder folder;
  folder.write("ratio.onnx", model_text("(int64[4] a, int64[4] b) => (y) { y = Div(a, b) }"));
  CHECK_HAS(folder.run("onnx2expr verify ratio.onnx").out, "64 of 64 rows agree");
  CHECK_HAS(folder.run("onnx2expr inspect ratio.onnx").out, "divided by zero");
  folder.write("rows.jsonl", R"({"a": [1, 2, 3, 4], "b": [1, 1, 0, 1]})");
  const Finished result = folder.run("onnx2expr verify ratio.onnx --data rows.jsonl");
  // Only some processors trap on it. On the others, the results differ.
  CHECK(has(result.err, result.status == 4 ? "divide an integer by zero" : "cell 2 is"));
}

TEST_CASE("A crash while verifying is an error that names the model") {
  const Folder folder;
  // Opening the pipe waits until the program asks for its rows.
  const Finished result = folder.run(
      "mkfifo rows.jsonl; onnx2expr verify twice.onnx --data rows.jsonl --diagnostics json & "
      "exec 3>rows.jsonl; kill -SEGV $!; wait $!");
  CHECK(result.status == 4);
  const json error = json::parse(result.err);
  CHECK(error.at("file") == "twice.onnx");
  CHECK_HAS(error.at("message").get<std::string>(), "verification crashed");
}

TEST_CASE("verify reads rows as spreadsheets and programs save them") {
  const Folder folder;
  const auto outcome = [&](const std::string& name, const std::string& content) {
    folder.write(name, content);
    const Finished result = folder.run("onnx2expr verify twice.onnx --data " + name);
    return fmt::format("{}: {}{}", result.status, result.out, result.err);
  };
  const std::string agrees = "0: y: 2 of 2 rows agree";
  CHECK_HAS(outcome("a.jsonl", "{\"x\": [1.5, 2], \"y\": 7}\n\n{\"x\": [[null, 1]]}\n"), agrees);
  CHECK_HAS(outcome("a.csv", "note,x[1],x[0]\n\"a, \"\"b\"\"\n c\",1.5,2\nd,3,4"), agrees);
  CHECK_HAS(outcome("b.csv", "\xef\xbb\xbfMy rows\r\nx[0];x[1];y\r\n1,5;2;7\r\n;;\r\n\r\n;1;\r\n"),
            agrees);
  CHECK_HAS(outcome("c.csv", "x[0],x[1],y\n1,2,7\n"), "1: y: 0 of 1 rows agree");
  CHECK_HAS(outcome("d.csv", "x[0],x[1]\n1,5,2,5\n"),
            "line 2, 'x': it has 4 cells, but the header has 2");
  CHECK_HAS(outcome("e.csv", "x[0];x[1]\n1.234,5;2\n"), "'1.234,5' is not a plain number");
  CHECK_HAS(outcome("f.csv", "a,b\n1,2\n"), "name the columns x[0] to x[1]");
  CHECK_HAS(outcome("g.jsonl", "{\"z\": 1}"),
            "4: error: g.jsonl: line 1: the input 'x' is missing");
}

}  // namespace onnx2expr::test

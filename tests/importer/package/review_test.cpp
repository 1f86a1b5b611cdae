#include <regex>

#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

/// The rest of the line that starts with `mark`.
std::string line_after(const std::string& text, const std::string& mark) {
  CAPTURE(text, mark);
  REQUIRE(has(text, mark));
  const std::size_t start = text.find(mark) + mark.size();
  return text.substr(start, text.find('\n', start) - start);
}

/// A profile less its numbers, their layout, and the hashes of its files.
std::string outline_of(const std::string& profile) {
  static const std::regex numbers(R"(-\w+\.json|SHA-256 \w+|[-+]? ?\b\d[\d.e-]*|[,\s])");
  return std::regex_replace(profile, numbers, "");
}

const std::string profile_of_m = "schemas/doc/m.profile";

}  // namespace

TEST_CASE("The header names the file, its digest and each input, and no path of the machine") {
  const App app(schema_with(""));
  const std::string options = " -o \"$PWD/app\" --schema doc --name m " + quality_row;
  app.write("schemas/doc.sd", schema_with("rank-profile mine {" + quality + "}"));
  REQUIRE(app.run("onnx2expr \"$PWD/pair.onnxtxt\"" + options).status == 0);
  const std::string profile = app.read(profile_of_m);
  CHECK(line_after(profile, "# Model: ") ==
        "pair.onnxtxt, SHA-256 " + app.run("sha256sum pair.onnxtxt").out.substr(0, 64));
  CHECK(line_after(profile, "#   x = ") == "[quality, attribute(price)]");
  CHECK(!has(profile, fs::temp_directory_path().string()));
}

TEST_CASE("The header's command writes the same bytes again", "[java]") {
  const App app(schema_with("rank-profile mine {}"));
  // A repository, in which the package and the model have their own folders.
  REQUIRE(app.run("mkdir -p .git models search && cp -rL app search && cp pair.onnxtxt models && "
                  "printf 'attribute(price)\\nquery(age)\\n' > models/row.txt && "
                  R"sh(cp pair.onnxtxt $'models/it\'s "$(touch hit)"\n}\\u000a\xc3\xa9.onnx')sh")
              .status == 0);
  for (const char* arguments :
       {"pair.onnxtxt --bind x=@row.txt --default 'attribute(price)=2' --constants binary",
        "pair.onnxtxt --bind 'x=[if(query(s) == \"a b\", 1, 0),\n 2]' --score '-y * 2' --expose y",
        "it*.onnx --bind 'x=query(x)' --into mine --phase second --rerank-count 9 --no-optimize "
        "--limit nodes=99"}) {
    CAPTURE(arguments);
    const Finished first = app.run(
        fmt::format("cd models; onnx2expr {} --name m -o ../search/app --schema doc", arguments));
    CAPTURE(first.err);
    REQUIRE(first.status == 0);
    const std::string read = "cat search/app/" + profile_of_m;
    const std::string profile = app.run(read).out;
    CHECK(ask_vespa({app.folder() / "search/app", "m"}).error == "");
    app.run("echo >> search/app/" + profile_of_m);
    CHECK(app.run(line_after(profile, "# To regenerate: ")).status == 0);
    CHECK(app.run(read).out == profile);
    CHECK(!fs::exists(app.folder() / "hit"));
  }
}

TEST_CASE("A project's header says to build it, and a check heeds only what is served") {
  const App app(schema_with(""));
  app.write_beside("onnx2expr.toml",
                   "[[model]]\nfile = 'pair.onnxtxt'\nname = 'm'\npackage = 'own'\nschema = 'doc'");
  REQUIRE(app.run("cp -rL app own").status == 0);
  REQUIRE(app.run("onnx2expr build").status == 0);
  CHECK(line_after(app.run("cat own/" + profile_of_m).out, "# To regenerate: ") ==
        "onnx2expr build");
  CHECK(app.run("onnx2expr pair.onnxtxt -o own --schema doc --name m --check").status == 0);
  CHECK(app.run("echo >> pair.onnxtxt; onnx2expr build --check").status == 0);
  CHECK(app.run("sed -i s/10/11/ pair.onnxtxt; onnx2expr build --check").status == 1);
}

TEST_CASE("The header's query names the profile to rank with, and each query input") {
  const App app(schema_with("rank-profile mine { inputs { query(age) double: 30 } }",
                            "field title type string { indexing: index }"));
  const auto arguments_of_query = [&] {
    return app
        .run(R"(vespa() { printf '%s|' "$@"; }; )" +
             line_after(app.read(profile_of_m), "# To try: "))
        .out;
  };
  app.add("pair", "");
  CHECK(arguments_of_query() ==
        "query|select * from doc where true|ranking=m|input.query(x)=[[0,0]]|");
  app.add("pair", "--into mine --bind 'x=[bm25(title), query(age)]'");
  CHECK(arguments_of_query() ==
        "query|select * from doc where userQuery()|query=some words|ranking=mine|"
        "input.query(age)=30|");
}

TEST_CASE("After retraining, only the numbers of a network differ") {
  const App app(schema_with(""));
  const auto trained = [&](unsigned seed) {
    app.write_beside(
        "net.onnxtxt",
        model_text(fmt::format("(float[1,16] x) => (y) <{}, {}, {}, {}> {{ a = Gemm(x, w, b) r = "
                               "Relu(a) y = Gemm(r, v, c) }}",
                               weights("w", {16, 32}, seed), weights("b", {32}, seed + 1),
                               weights("v", {32, 1}, seed + 2), weights("c", {1}, seed + 3))));
    app.add("net", "");
    return app.read(profile_of_m);
  };
  const std::string before = trained(1);
  const std::string after = trained(7);
  CHECK(before != after);
  CHECK(outline_of(before) == outline_of(after));
}

TEST_CASE("A forest's features keep their order, whichever its trees test first") {
  const auto functions = [](std::string_view features) {
    Options options;
    options.bindings["x"] = "attribute(row)";
    const Source source = model(fmt::format(
        R"((float[1,3] x) => (y) {{ y = ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1,
          nodes_treeids = [0,0,0,1,1,1,2,2,2], nodes_nodeids = [0,1,2,0,1,2,0,1,2],
          nodes_featureids = [{}], nodes_values = [1.0,0.0,0.0,2.0,0.0,0.0,3.0,0.0,0.0],
          nodes_modes = ["BRANCH_LT","LEAF","LEAF","BRANCH_LT","LEAF","LEAF","BRANCH_LT","LEAF","LEAF"],
          nodes_truenodeids = [1,0,0,1,0,0,1,0,0], nodes_falsenodeids = [2,0,0,2,0,0,2,0,0],
          target_treeids = [0,0,1,1,2,2], target_nodeids = [1,2,1,2,1,2], target_ids = [0,0,0,0,0,0],
          target_weights = [1.0,2.0,3.0,4.0,5.0,6.0]> (x) }})",
        features));
    expr::Names names;
    for (const expr::Function& function : convert(source, options).program.functions)
      names.push_back(function.name);
    return names;
  };
  const expr::Names names = functions("0,0,0,1,0,0,2,0,0");
  CHECK(names.size() > 3);
  CHECK(functions("2,0,0,0,0,0,1,0,0") == names);
}

TEST_CASE("An odd form has its reason once, before its first use") {
  for (const auto& [arguments, reason, form] : std::vector<std::array<std::string, 3>>{
           {"mlp_relu_ts13/model.onnx --phase second", "# A max or min over c is a ReLU", "max, c"},
           {"ranker_nan_xgb/model.onnx", "# !(x >= t)", "if(!("},
           {"../boosters/xgboost3_categories.json --codes c", "# A set of categories",
            " + 4503599627370496"}}) {
    const std::string profile = shell("onnx2expr $CORPUS/" + arguments).out;
    CAPTURE(arguments, profile.substr(0, 3000));
    REQUIRE(occurrences(profile, reason) == 1);
    const std::size_t at = profile.find(reason);
    const std::size_t use = profile.find(form);
    REQUIRE(at < use);
    CHECK(occurrences(profile.substr(at, use - at), "function ") == 1);
  }
}

}  // namespace onnx2expr::test

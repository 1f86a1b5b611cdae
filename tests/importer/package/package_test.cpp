#include "importer/package/package.h"

#include "expr/base/files.h"
#include "tests/support/corpus.h"
#include "tests/support/models.h"
#include "tests/support/shell.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {
namespace {

/// A package with an empty schema `doc`, and two trainings of one model beside it.
struct Workspace {
  Workspace() {
    write_application(app, {});
    for (const unsigned seed : {1, 2}) {
      files.write(
          fmt::format("v{}.onnx", seed),
          model_text(fmt::format(
              "(float[1,40] x) => (y) <{}, {}> {{ h = MatMul(x, w) r = Tanh(h) y = MatMul(r, v) }}",
              weights("w", {40, 80}, seed), weights("v", {80, 1}, seed))));
    }
  }

  std::string command(int version) const {
    return fmt::format("onnx2expr -q v{}.onnx --name m --schema doc -o '{}' ", version,
                       app.path().string());
  }
  Finished run(const std::string& line) const { return shell(line, files.path()); }
  std::string listing() const {
    return shell("find . -type f | sort | xargs sha256sum", app.path()).out;
  }

  TemporaryFolder app;
  TemporaryFolder files;
};

std::string faults_when_stateless(const Source& source, const Arrays& inputs) {
  Options options;
  options.stateless = true;
  const expr::Program program = convert(source, options).program;
  return faults_as_model_file(program, runtime_rows(source, program, {inputs}), no_tolerance);
}

}  // namespace

TEST_CASE("Retraining replaces the constants, keeps the names, and --check says what is stale") {
  const Workspace work;
  const Finished missing = work.run(work.command(1) + "--check");
  CHECK(missing.status == 1);
  CHECK_HAS(missing.err, "m.profile: the file is missing");
  REQUIRE(work.run(work.command(1)).status == 0);
  CHECK(work.run(work.command(1) + "--check").status == 0);
  const std::string first = work.listing();
  const std::string names =
      shell("grep -v 'file:\\|[.]onnx' schemas/doc/m.profile", work.app.path()).out;
  CHECK_HAS(names, "rank-profile m");

  const Finished stale = work.run(work.command(2) + "--check");
  CHECK(stale.status == 1);
  CHECK_HAS(stale.err, "is left over");
  CHECK(work.listing() == first);
  REQUIRE(work.run(work.command(2)).status == 0);
  CHECK(occurrences(work.listing(), "constants/") == 2);
  CHECK(shell("grep -v 'file:\\|[.]onnx' schemas/doc/m.profile", work.app.path()).out == names);
  REQUIRE(work.run(work.command(1)).status == 0);
  CHECK(work.listing() == first);
}

TEST_CASE("A failed, killed or concurrent write leaves one whole model", "[java]") {
  const Workspace work;
  REQUIRE(work.run(work.command(1)).status == 0);
  const std::string first = work.listing();
  const Finished full = work.run("ulimit -f 4; " + work.command(2));
  CHECK(full.status == 5);
  CHECK_HAS(full.err, "cannot write");
  CHECK(work.listing() == first);

  // The profile and the constants that it names are, byte for byte, those of one of the models.
  const std::string digest = fmt::format(
      "(cd '{}'; p=schemas/doc/m.profile; cat $p $(grep -o 'constants/.*json' $p) | sha256sum)",
      work.app.path().string());
  const std::string digests = work.run(fmt::format("{0} >/dev/null; {2}; {1} >/dev/null; {2}",
                                                   work.command(2), work.command(1), digest))
                                  .out;
  const std::string is_whole = fmt::format("grep -qxF \"$( {})\" <<<'{}'", digest, digests);
  REQUIRE(occurrences(digests, "\n") == 2);
  CHECK(work.run(is_whole).status == 0);
  for (const char* damage :
       {": >schemas/doc/m.profile", "rm schemas/doc/m.profile", "rm -r constants"}) {
    shell(damage, work.app.path());
    CHECK(work.run(is_whole).status == 1);
    REQUIRE(work.run("rm -f '" + (work.app.path() / "schemas/doc/m.profile").string() + "'; " +
                     work.command(1))
                .status == 0);
  }
  CHECK(
      work.run(fmt::format(
                   "for t in $(seq 10 2 60); do timeout -s KILL 0.0$t {} ; {} || exit 9; {}; done",
                   work.command(2), is_whole, work.command(1)))
          .status == 0);
  CHECK(work.run(fmt::format("for i in 1 2 3 4 5; do {} & {} & done; wait; {}", work.command(1),
                             work.command(2), is_whole))
            .status == 0);
  CHECK(occurrences(work.listing(), "\n") == occurrences(first, "\n"));

  work.app.write(".onnx2expr.tmp/0", "what a kill may leave behind");
  CHECK(ask_vespa({work.app.path(), "m"}).error == "");
}

TEST_CASE("A read-only package is left as it was") {
  const Workspace work;
  REQUIRE(work.run(work.command(1)).status == 0);
  const std::string first = work.listing();
  const std::string as_a_user = "$([ $EUID = 0 ] && echo setpriv --bounding-set=-dac_override) ";
  // With only the profile's folder closed, the new constants are written before the failure.
  for (const char* folder : {".", "schemas/doc"}) {
    CAPTURE(folder);
    fs::permissions(work.app.path() / folder, fs::perms::owner_read | fs::perms::owner_exec);
    const Finished result = work.run(as_a_user + work.command(2));
    fs::permissions(work.app.path() / folder, fs::perms::owner_all);
    CHECK(result.status == 5);
    CHECK_HAS(result.err, "cannot write: Permission denied");
    CHECK(work.listing() == first);
  }
}

TEST_CASE("Every path may have spaces and letters outside ASCII") {
  const Workspace work;
  work.files.write("mina värden/x y.txt", "query(a)\nquery(b)\n");
  work.files.write("mina värden/rader å.csv", "query(a),query(b)\n1,2\n");
  work.files.write("mina värden/modèle 1.onnx",
                   model_text("(float[2] x) => (y) { y = ReduceSum(x) }"));
  work.files.write("mina värden/應用 ö/schemas/doc.sd", "schema doc { document doc {} }");
  work.files.write("mina värden/projekt é.toml",
                   "[[model]]\nfile = 'modèle 1.onnx'\npackage = '應用 ö'\nschema = 'doc'\nbind.x "
                   "= '@x y.txt'\ndata = 'rader å.csv'\n");
  CHECK(work.run("LC_ALL=C onnx2expr build --verify 'mina värden/projekt é.toml'").status == 0);
  CHECK_HAS(read_file(work.files.path() / "mina värden/應用 ö/schemas/doc/mod_le_1.profile"),
            "query(b)");
}

TEST_CASE("A profile that someone else wrote is replaced only by force") {
  const Workspace work;
  work.app.write("schemas/doc/m.profile", "rank-profile m {}");
  const std::string before = work.listing();
  CHECK(work.run(work.command(1)).status == 5);
  CHECK(work.listing() == before);
  CHECK(work.run(work.command(1) + "--force").status == 0);
}

TEST_CASE("Two models share a schema and a child profile, whose override feeds them", "[java]") {
  const Workspace work;
  REQUIRE(work.run(work.command(1) + "--expose r").status == 0);
  const std::string other = fmt::format(
      "onnx2expr $CORPUS/mlp_relu_ts13/model.onnx --name other --schema doc -o '{}' --phase none ",
      work.app.path().string());
  const std::string input = convert(CorpusModel("mlp_relu_ts13").file).program.inputs[0].name;
  work.app.write(
      "schemas/doc/clash.profile",
      fmt::format("rank-profile clash {{\n inputs {{\n query({}) tensor(x[3])\n }}\n}}", input));
  CHECK_HAS(work.run(other).err, fmt::format("--bind '{0}=query(other_{0})'", input));
  REQUIRE(work.run(other + fmt::format("--bind '{}=query(own)'", input)).status == 0);
  work.app.write("schemas/doc/both.profile", R"(rank-profile both inherits m, other {
    function m_x() { expression: tensor<float>(d0[1],d1[40])(0) }
    second-phase { expression: m_rank_score + other_rank_score }
  })");
  const Verdict verdict = ask_vespa({work.app.path(), "both", {"m_rank_score"}, {{}}});
  REQUIRE(verdict.error == "");
  CHECK(verdict.rows[0].at("m_rank_score").cells[0] == 0);
  CHECK_HAS(verdict.properties.at("vespa.match.feature"), "m_r");
}

TEST_CASE("Types come from the schema, and a bound function's profile is inherited", "[java]") {
  const Workspace work;
  work.app.write("schemas/doc.sd", R"(schema doc {
    document doc {
      field e type tensor<bfloat16>(x[40]) { indexing: summary | attribute }  # field f type int {
      field text type string { indexing: summary }
    }
    rank-profile base { function doubled() { expression: attribute(e) * 2 } }
  })");
  CHECK(work.run(work.command(1) + "--bind 'x=attribute(e)'").status == 0);
  CHECK(ask_vespa({work.app.path(), "m"}).error == "");
  CHECK_HAS(work.run(work.command(1) + "--bind 'x=attribute(text)'").err,
            "the attributes are 'attribute(e)'");
  CHECK(
      work.run(work.command(1) + "--bind x=doubled --type 'doubled=tensor<float>(x[40])'").status ==
      0);
  CHECK_HAS(read_file(work.app.path() / "schemas/doc/m.profile"), "rank-profile m inherits base {");
  CHECK(ask_vespa({work.app.path(), "m"}).error == "");
}

TEST_CASE("Binary constants and stateless models load in the container") {
  for (const char* name : {"dlrm_dynamo18", "ranker_nan_categorical_lgbm", "string_lookup_keras",
                           "mmoe_ts13", "knrm_ts11"}) {
    CAPTURE(name);
    CorpusModel exported(name);
    const TemporaryFolder package;
    const expr::Program profile = convert(exported.file, exported.options).program;
    write_application(package, profile);
    write_package(profile, {package.path(), "doc", ConstantFormat::binary});
    CHECK(faults(profile, exported.rows(), exported.tolerance, package.path()) == "");

    exported.options.stateless = true;
    const expr::Program stateless = convert(exported.file, exported.options).program;
    write_package(stateless, {package.path()});
    CHECK(faults(stateless, exported.rows(), exported.tolerance, package.path(), true) == "");
  }
}

TEST_CASE("A stateless model that would take Vespa minutes to deploy draws a warning") {
  const std::string command = "onnx2expr --format model $CORPUS/";
  CHECK_HAS(shell(command + "din_ts13/model.onnx --dim history=10").err, "never finish deploying");
  CHECK(!has(shell(command + "mmoe_ts13/model.onnx").err, "deploying"));
}

TEST_CASE("A stateless output may read only some of the inputs, or none") {
  const Source source = model(
      "(float[2] a, float[2] b, float d0) => (y, z, zero) "
      "{ y = Mul(a, d0) z = Neg(b) zero = Constant <value_float = 0.0> () }");
  CHECK(faults_when_stateless(
            source, {{"a", floats({1, 2})}, {"b", floats({3, 4})}, {"d0", floats({}, {2})}}) == "");
}

TEST_CASE("A stateless model's inputs have only names that Vespa can load") {
  // The hash for f_1829 has no letter, and stands between the other two in a call.
  const Source source =
      model("(float[2] a, float[2] f_1829, float[2] max) => (y) { y = Sum(a, f_1829, max) }");
  Options options;
  options.stateless = true;
  const Array x = floats({1, 2});
  CHECK(faults_when_stateless(source, {{"a", x}, {"f_1829", x}, {"max", x}}) == "");
  for (const char* name : {"f_1829", "query(q)"}) {
    options.bindings["f_1829"] = name;
    CHECK_HAS(refusal(source, options), "cannot load a .model file");
  }
}

TEST_CASE("A stateless model's inputs of one type are not exchanged") {
  for (const int count : {5, 12, 13, 30}) {
    std::vector<std::string> names;
    Arrays inputs;
    for (int i = 0; i < count; ++i) {
      names.push_back(fmt::format("x{}_{}", (i * 37) % 101, static_cast<char>('z' - (i % 26))));
      inputs.emplace(names.back(), floats({1.0 * i, -1}));
    }
    const Source source =
        model(fmt::format("(float[2] {}) => (y) {{ y = Concat <axis = 0> ({}) }}",
                          fmt::join(names, ", float[2] "), fmt::join(names, ", ")));
    CHECK(faults_when_stateless(source, inputs) == "");
  }
}

TEST_CASE("The example applications build, deploy and score as ONNX Runtime does") {
  const TemporaryFolder copy;
  REQUIRE(shell(fmt::format("mkdir docs testdata; cp -r '{}' docs; ln -s $CORPUS testdata/corpus",
                            (source_folder / "docs/examples").string()),
                copy.path())
              .status == 0);
  const fs::path examples = copy.path() / "docs/examples";
  const Finished built = shell("onnx2expr build --verify", examples);
  CAPTURE(built.err);
  REQUIRE(built.status == 0);
  CHECK(!has(built.err, "warning"));

  const auto check = [&](const char* app, const char* name,
                         const std::map<std::string, std::string>& bindings, Phase phase) {
    CorpusModel exported(name);
    std::vector<Arrays> inputs;
    for (const Row& row : exported.rows()) inputs.push_back(row.inputs);
    Options& options = exported.options;
    options.name = app;
    options.bindings = bindings;
    options.phase = phase;
    if (phase != Phase::first) options.rerank_count = 100;
    options.schema = read_schema(examples / app, "doc");
    const expr::Program program = convert(exported.file, options).program;
    CAPTURE(app);
    CHECK(check_package(program, {examples / app, "doc"}).empty());
    CHECK(faults(program, runtime_rows(exported.file, program, inputs), exported.tolerance,
                 examples / app) == "");
  };
  const auto features = [&](const char* app) {
    return "@" + (examples / app / "../").string() + app + "_features.txt";
  };
  check("trees", "ranker_nan_xgb", {{"input", features("trees")}}, Phase::first);
  check("towers", "two_tower_ts13",
        {{"user_id", "query(user)"},
         {"query_features", "query(context)"},
         {"doc_features", "attribute(embedding)"}},
        Phase::second);
  check("colbert", "colbert_maxsim_ts13",
        {{"query_tokens", "query(tokens)"},
         {"doc_tokens", "unpack_bits(attribute(tokens))"},
         {"doc_mask", "present(attribute(tokens))"}},
        Phase::second);
  check("blend", "gradient_boosting_regressor_skl", {{"X", features("blend")}}, Phase::global);
}

}  // namespace onnx2expr::test

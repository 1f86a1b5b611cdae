// Adding a model as a profile of its own: its parents, its types, and the check before writing.

#include "tests/support/application.h"

#include <nlohmann/json.hpp>

#include "expr/syntax/query_text.h"
#include "importer/onnx/loader.h"
#include "importer/onnx/runtime_copy.h"

namespace onnx2expr::test {

TEST_CASE("A function's type is inferred, whatever its dimensions are called", "[java]") {
  const App app("tensor_function");
  app.add("quad", "--bind x=doubled");
  CHECK(app.score("m", values({{"attribute(emb)", "tensor<float>(x[4]):[1, 2, 3, 4]"}})) == 8642);
  CHECK_HAS(app.refuse("quad", "--bind x=doubled --type 'doubled=tensor<float>(d0[4])'"),
            "doc.sd:8: --type says that doubled is tensor<float>(d0[4]), but in the application it "
            "is tensor<float>(x[4])");
}

TEST_CASE("A query input keeps its type and its default, inherited or not", "[java]") {
  const std::string row = "--bind 'x=[attribute(price), query(age)]' ";
  const App app("query_default");
  for (const char* options : {"--inherits base", ""}) {
    app.add("pair", row + options);
    CHECK(app.score() == 301);
  }
  CHECK_HAS(app.refuse("pair", row + "--inherits base --type 'query(age)=tensor(x[2])'"),
            "it is double");

  const App old_form(schema_with("rank-profile base { rank-properties { $age: \"1e1\" } }"));
  old_form.add("pair", row);
  CHECK(old_form.score() == 101);

  const App two(schema_with(
      "rank-profile a { inputs { age: 30 } }\nrank-profile b { inputs { query(age): 40 } }"));
  CHECK_HAS(two.refuse("pair", row),
            "different defaults: double 30 in 'a' at schemas/doc.sd:6; double 40 in 'b'");
  two.add("pair", row + "--inherits b");
  CHECK(two.score() == 401);
}

TEST_CASE("A query profile type gives an input its type", "[java]") {
  const App app(schema_with(""));
  app.write("search/query-profiles/types/root.xml",
            R"xml(<query-profile-type id="root">
    <!-- <field name="ranking.features.query(v)" type="tensor(y[9])"/> -->
    <field name='ranking.features.query(v)' type="tensor&lt;float&gt;(x[2])"/>
  </query-profile-type>)xml");
  app.add("pair", "--bind 'x=query(v)'");
  CHECK(app.score("m", values({{"query(v)", "tensor<float>(x[2]):[1, 2]"}})) == 21);
}

TEST_CASE("Parents are chosen by the hierarchy, and only when there is one choice", "[java]") {
  const App family("parent_and_child");
  family.add("pair", "--bind 'x=[quality, cheapness]'");
  CHECK(family.score() == 12);
  CHECK_HAS(family.refuse("pair", "--bind 'x=[quality, cheapness]' --inherits features"),
            "in the profile 'more', which this one does not inherit");
  CHECK_HAS(family.refuse("pair", quality_row + "--inherits features --inherits more"),
            "each gives the function 'quality'");
  CHECK_HAS(family.refuse("pair", quality_row + "--inherits featurs"), "did you mean 'features'?");

  const App overridden("overridden");
  CHECK_HAS(overridden.refuse("pair", quality_row),
            "schemas/doc.sd:8  old  attribute(price)\n  schemas/doc.sd:13  current  "
            "attribute(price) * 100");
  CHECK_HAS(overridden.refuse("pair", "--bind 'x=[qualty, attribute(price)]'"),
            "did you mean 'quality'?");
  overridden.add("pair", quality_row + "--inherits current");
  CHECK(overridden.score() == 110);

  const App indirect(schema_with(R"(rank-profile a {
      function weight() { expression: 2 }
      function quality() { expression: attribute(price) * weight } }
    rank-profile b inherits a { function weight() { expression: 3 } })"));
  CHECK_HAS(indirect.refuse("pair", quality_row), "it means different things");

  const std::string unrelated =
      "rank-profile a {" + quality + "}\nrank-profile b { function other() { expression: 3 } }\n";
  const App apart(schema_with(unrelated));
  apart.add("pair", "--bind 'x=[quality, other]'");
  CHECK(apart.score() == 32);
}

TEST_CASE("Two parents are refused wherever Vespa refuses them", "[java]") {
  for (const auto& [first, second, reason] : std::vector<std::array<std::string, 3>>{
           {"inherits default {", "inherits default {", "the settings of 'default'"},
           {"{ rank-properties { a: 1 }", "{ rank-properties { b: 1 }",
            "rank-properties, which differ"},
           {"{ inputs { q: 1 }", "{ inputs { q: 2 }", "query(q), with another type or default"},
           {"{ summary-features: age(price)\n", "{ summary-features: now\n", "'summary-features'"},
           {"{ num-threads-per-search: 1", "{ num-threads-per-search: 2",
            "'num-threads-per-search'"},
           {"{ weight price: 1", "{ weight price: 1", "'weight price'"}}) {
    const App app(
        schema_with(fmt::format("rank-profile a {} }}\nrank-profile b {} }}", first, second)));
    CHECK_HAS(app.refuse("pair", "--inherits a --inherits b"), reason);
    app.write("schemas/doc/both.profile", "rank-profile both inherits a, b {}");
    CHECK(ask_vespa({app.path(), "both"}).error != "");
  }
}

TEST_CASE("An inherited later phase or drop limit does not override the model in silence",
          "[java]") {
  const App app("later_phase");
  CHECK_HAS(app.refuse("pair", quality_row),
            "ranked again by the second-phase of the profile 'old'");
  const std::string warnings = app.add("pair", quality_row + "--phase first");
  CHECK_HAS(warnings, "second-phase");
  CHECK_HAS(warnings, "scores 5.0 or less would be dropped");
  CHECK(besides_unset(app.add("pair", quality_row + "--phase second")) == "");
  CHECK(app.property("m", "vespa.rank.secondphase") == "rankingExpression(m_rank_score)");
}

TEST_CASE("Inherited match-features and rank-properties stay", "[java]") {
  const App app(schema_with("rank-profile base {" + quality +
                            "match-features: quality\n rank-properties { a: 1 } }"));
  app.add("pair", quality_row + "--expose y");
  CHECK_HAS(app.property("m", "vespa.match.feature"), "quality");
  CHECK_HAS(app.property("m", "vespa.match.feature"), "m_y");
  CHECK(app.property("m", "a") == "1");
}

TEST_CASE("Fields and functions are found in all the ways that they can be written", "[java]") {
  const App literal("literal_over_lines");
  literal.add("pair", quality_row);
  CHECK(literal.score() == 13);

  const App fields("fields");
  fields.add("pair", "--bind 'x=attribute(pair)'");
  CHECK(fields.score("m", values({{"attribute(pair)", "tensor<float>(x[2]):[1, 2]"}})) == 21);
  CHECK_HAS(fields.refuse(
                "pair", "--bind 'x=attribute(pair)' --type 'attribute(pair)=tensor<float>(y[2])'"),
            "doc.sd:18: --type says");
  CHECK_HAS(fields.refuse("pair", "--bind 'x=attribute(piar)'"), "did you mean 'pair'?");

  const App app(R"(search doc inherits base {
    rank-profile outer inherits shared { model inner inherits outer { function far() { expression: file:far } } }
    document doc inherits base {
      field ref type reference<other> { indexing: attribute }
      field count type int { indexing: summary |
                                       index }
      field hidden type int { indexing: summary # | attribute
      }
      field list type array<int> { indexing: attribute }
    }
    field twice type int { indexing: input count * 2 | attribute }
    import field ref.v as imported {}
  })");
  app.write("schemas/base.sd",
            "schema base { document base { field price type float { indexing: attribute } } }");
  app.write("schemas/base/deep/any.profile",
            "rank-profile shared { function scaled(f) { expression: attribute(f) * 2 } }");
  app.write(
      "searchdefinitions/other.sd",
      "schema other { document other { field v type tensor(z[2]) { indexing: attribute } } }");
  app.write(
      "schemas/far.expression",
      "# Anything goes here: }\nscaled(price) +\n sum(attribute(imported)) + attribute(count)");
  app.run(
      R"(sed -i 's|<documents>|&<document type="other" mode="index" global="true"/>|' app/services.xml)");
  app.add("pair", "--bind 'x=[far, attribute(twice)]'");
  CHECK_HAS(app.read("schemas/doc/m.profile"), "inherits outer.inner {");
  const Verdict verdict = ask_vespa({.root = app.path(), .profile = "m", .schema = "doc"});
  CHECK(verdict.error == "");
  CHECK_HAS(verdict.properties.at("vespa.rank.firstphase"), "m_rank_score");
  CHECK_HAS(app.refuse("pair", "--bind 'x=[attribute(hidden), far]'"),
            "add 'attribute' to the indexing");
  CHECK_HAS(app.refuse("pair", "--bind 'x=[attribute(list), far]'"), "always 0");
}

TEST_CASE("A Maven project's root stands for its package", "[java]") {
  const App app("fields");
  app.run(
      "mkdir -p maven/src/main; touch maven/pom.xml; ln -s $PWD/app maven/src/main/application");
  CHECK(app.run("onnx2expr pair.onnxtxt --name m -o maven --schema doc --bind "
                "'x=[attribute(price), attribute(price)]'")
            .status == 0);
  CHECK(app.score() == 11);
}

TEST_CASE("A type that cannot be known is asked for") {
  const App app("schema doc inherits elsewhere { document doc inherits elsewhere {} }");
  app.write("application.xml", "<application/>");
  CHECK_HAS(app.refuse("pair", "--bind 'x=attribute(v)'"), "--type 'attribute(v)=");
  CHECK(app.add("pair", "--bind 'x=attribute(v)' --type 'attribute(v)=tensor(z[2])'") == "");

  const App known(schema_with("", "field title type string { indexing: index }"));
  CHECK_HAS(known.refuse("pair", "--bind 'x=[bm25(titel), now]'"), "did you mean 'title'?");
  CHECK_HAS(known.refuse("pair", "--bind 'x=[novel(title), now]'"),
            "if a later Vespa has this feature");
  CHECK_HAS(known.add("pair", "--bind 'x=[novel(title), now]' --type 'novel(title)=double'"),
            "from a later release");
  CHECK_HAS(known.refuse("pair", "--bind 'x=[novel, now]' --type novel=double"),
            "neither a function");
  CHECK_HAS(known.refuse("pair", "--type 'x=tensor(k[2])'"), "did you mean 'query(x)'?");
  CHECK_HAS(known.refuse("pair", "--bind 'x=constant(w)'"), "constant(w) is not defined");
  CHECK_HAS(known.run("onnx2expr pair.onnxtxt --bind x=row").err,
            "row is taken to be tensor<float>(d0[1],d1[2])");
}

TEST_CASE("A function that reads onnx() has its type from the model's file", "[java]") {
  const App app(schema_with(R"(rank-profile base {
      onnx-model tower { file: files/tower.onnx
                         input "in:0": attribute(e)
                         output "out:0": out
      }
      function embedded() { expression: rename(onnx(tower).out, d1, z) } })",
                            "field e type tensor<float>(a[1],b[2]) { indexing: attribute }"));
  CHECK_HAS(app.refuse("pair", "--bind x=embedded"), "the type of embedded cannot be known");
  app.write(
      "files/tower.onnx",
      importer::serialize_with_outputs(
          model_text(
              R"((float[batch,n] "in:0") => (float[batch,n] "out:0") { "out:0" = Neg("in:0") })"),
          {}));
  CHECK(app.add("pair", "--bind x=embedded") == "");
  CHECK_HAS(app.read("schemas/doc/m.profile"), ", z, ");
  CHECK(app.property("m", "rankingExpression(m_x).type") == "tensor<float>(d0[1],z[2])");
  CHECK_HAS(app.refuse("pair", "--bind x=embedded --type 'embedded=tensor(z[2])'"),
            "it is tensor<float>(d0[1],z[2])");
}

TEST_CASE("Cycles are refused", "[java]") {
  const App app(schema_with(R"(rank-profile base {
      function quality() { expression: firstPhase * 2 }
      function late() { expression: secondPhase }
      function ranked() { expression: normalize_linear(quality) }
      function java() { expression: abs(attribute(price)) }
      first-phase { expression: attribute(price) } })"));
  CHECK_HAS(app.refuse("pair", quality_row), "reads firstPhase, its own result");
  CHECK_HAS(app.refuse("pair", "--bind 'x=[late, now]' --phase second"), "reads secondPhase");
  CHECK_HAS(app.refuse("pair", "--bind 'x=[late, now]' --phase global"), "has none");
  CHECK_HAS(app.refuse("pair", "--bind 'x=[ranked, now]' --phase second"),
            "only the global phase has");
  CHECK_HAS(app.refuse("pair", "--bind 'x=[java, now]'"), "the backend has no function abs");
  app.add("pair", "--bind 'x=[java, ranked]' --phase global");
  app.add("pair", quality_row + "--phase second");
  CHECK(app.score("m", values({{"firstPhase", "3"}})) == 16);

  const App child(schema_with("rank-profile mine inherits m {" + quality + "}"));
  CHECK_HAS(child.refuse("pair", quality_row), "add --into mine");
  CHECK_HAS(child.refuse("pair", quality_row + "--inherits mine"), "cycle");
}

TEST_CASE("Names that collide are refused") {
  CHECK_HAS(App("name_taken").refuse("pair", ""),
            "doc.sd:7: there is already a profile called 'm'");

  for (const char* file : {"a", "z"}) {
    const App twice("fields");
    twice.add("pair", "");
    twice.write(fmt::format("schemas/doc/{}.profile", file), "rank-profile m {}");
    CHECK_HAS(twice.refuse("pair", ""), "called 'm'");
  }
  CHECK_HAS(App("fields").refuse("pair", "--name expression"), "cannot read the name");

  const App app(schema_with("rank-profile base { function m_y() { expression: 1 } }"));
  CHECK_HAS(app.refuse("pair", "--inherits base"), "'m_y' is also a name in the model 'm'");
  for (const auto& [file, name, seed] : {std::tuple("ctr", "v2_w", 1), {"ctr_v2", "w", 2}}) {
    app.write_beside(std::string(file) + ".onnxtxt",
                     model_text(fmt::format("(float[99] x) => (y) <{}> {{ y = MatMul(x, {}) }}",
                                            weights(name, {99}, seed), name)));
  }
  app.add("ctr", "--name ctr");
  CHECK_HAS(app.refuse("ctr_v2", "--name ctr_v2"), "two constants in files are called 'ctr_v2_w'");

  const auto unnamed = [&](const std::string& file) {
    return app.run(fmt::format(
        "mkdir -p a b; cp pair.onnxtxt '{0}'; onnx2expr -q '{0}' -o app --schema doc", file));
  };
  CHECK(unnamed("a/model.onnx").status == 0);
  CHECK(unnamed("a/model.onnx").status == 0);
  CHECK_HAS(unnamed("b/model.onnx").err, "was made from a/model.onnx");
  CHECK(app.run("onnx2expr b/model.onnx -o app --schema doc --check").status == 0);
  CHECK(app.run("rm -r a app/schemas/doc/model.profile").status == 0);
  CHECK(unnamed("模型.onnx").status == 0);
  CHECK_HAS(unnamed("排序.onnx").err, "was made from 模型.onnx");

  app.write("models/a/m.onnx", "");
  const Finished stateless = app.run("onnx2expr pair.onnxtxt --name a_m --format model -o app");
  CHECK(stateless.status == 2);
  CHECK_HAS(stateless.err, "both models/a/m.onnx and models/a_m.model");
}

TEST_CASE("A fault blocks only the change that touches it") {
  const App app(
      schema_with("rank-profile base {" + quality +
                  "}\nrank-profile broken inherits nothing { first-phase { expression: 1 + } }"));
  app.write("schemas/other.sd", "schema other {");
  app.write("schemas/doc/bad.profile", "rank-profile bad {");
  const std::string warnings = app.add("pair", quality_row);
  CHECK_HAS(warnings, "may not deploy: schemas/doc/bad.profile:1");
  CHECK_HAS(warnings, "inherits 'nothing'");
  app.write("schemas/doc/listed.profile", "rank-profile listed { match-features: absent }");
  app.write("schemas/doc/unused.profile",
            "rank-profile unused { function g(a) { expression: a + } }");
  CHECK_HAS(app.refuse("pair", quality_row + "--inherits base --inherits unused"),
            "unused.profile:1: expected a name");
  CHECK_HAS(app.refuse("pair", quality_row + "--inherits base --inherits listed"),
            "'absent' is neither");
  CHECK_HAS(app.refuse("pair", quality_row + "--inherits base --inherits broken"),
            "inherits 'nothing', which does not exist");

  app.write("schemas/doc/child.profile",
            "rank-profile child inherits m { second-phase { expression: sum(m_y) } }");
  app.add("pair", quality_row);
  CHECK_HAS(app.refuse("postcode", "--output v"), "child.profile:1: 'm_y' is neither a function");
  app.write("schemas/doc/child.profile",
            "rank-profile child inherits m { function m_x() { expression: "
            "tensor<float>(d0[1],d1[2])(1) } }");
  app.add("pair", from_query);
  CHECK_HAS(app.refuse("quad", ""), "'m_x' overrides a function of the model 'm'");
}

TEST_CASE("A function of the query alone is computed once for each query") {
  const App app(schema_with(R"(rank-profile base {
      inputs { query(q) tensor<float>(x[64]) }
      function asked() { expression: l2_normalize(query(q), x) } })",
                            "field e type tensor<float>(x[64]) { indexing: attribute }"));
  app.write_beside(
      "both.onnxtxt",
      model_text(fmt::format("(float[1,64] q, float[1,64] d) => (y) <{}> {{ c = Concat <axis = 1> "
                             "(q, d) h = MatMul(c, w) r = Tanh(h) y = ReduceSum(r) }}",
                             weights("w", {128, 64}))));
  const auto cost = [&](const std::string& source) {
    const Finished result = app.run(
        "onnx2expr inspect both.onnxtxt --json -o app --schema doc --bind 'd=attribute(e)' --bind "
        "'q=" +
        source + "'");
    return nlohmann::json::parse(result.out)["microseconds_per_document"].get<double>();
  };
  CHECK(cost("asked") == cost("query(q)"));
  CHECK(cost("asked") < 0.8 * cost("attribute(e)"));
  app.add("both", "--bind q=asked --bind 'd=attribute(e)'");
  CHECK_HAS(app.read("schemas/doc/m.profile"), "constant(m_w_query)");
}

TEST_CASE("A feature is cast to a bool or an integer input", "[java]") {
  const App app("fields");
  const expr::Values fields = values({{"attribute(stock)", "57"},
                                      {"attribute(price)", "2.5"},
                                      {"attribute(pair)", "tensor<float>(x[2]):[-1.5, 0.5]"}});
  app.add("flag_and_count", "--bind 'b=attribute(stock)' --bind 'i=attribute(price)'");
  CHECK(app.score("m", fields) == 3);
  for (const auto& [type, source, sum] : {std::tuple("int32", "attribute(pair)", -1),
                                          {"bool", "attribute(pair)", 2},
                                          {"int64", "[attribute(price), attribute(stock)]", 59}}) {
    app.write_beside("sum.onnxtxt",
                     model_text(fmt::format(
                         "({}[2] x) => (y) {{ f = Cast <to = 1> (x) y = ReduceSum(f) }}", type)));
    app.add("sum", fmt::format("--bind 'x={}'", source));
    CHECK(app.score("m", fields) == sum);
  }
}

TEST_CASE("Text from the query matches when it looks like a number", "[java]") {
  const App app("fields");
  app.add("postcode", "--bind 'p=attribute(price)' --phase global");
  // The container fails on text, so the backend must read it.
  CHECK_HAS(app.property("m", "vespa.match.feature"), "m_rank_score_on_node");
  for (const auto& [text, score] : {std::pair("10001", 6), {"3d", 7}, {"se", 8}, {"10002", 1}}) {
    const std::string sent =
        ask_vespa({.root = app.path(),
                   .profile = "m",
                   .query = std::string("?ranking=m&input.query(zip)=") + text})
            .query_properties.at("zip");
    const double value = sent == "se" ? expr::hash_of(sent) : std::stod(sent);
    CHECK(expr::value_of_query_text(text) == value);
    CHECK(app.score("m", {{"query(zip)", expr::Tensor::scalar(value)}}) == score);
  }
  CHECK(expr::value_of_query_text("0x1F") == 31);
  CHECK(expr::value_of_query_text("'007") == expr::hash_of("007"));

  const auto texts = [](std::initializer_list<const char*> words) {
    std::vector<Arrays> rows;
    for (const char* word : words) rows.push_back({{"x", Array({1}, {word})}});
    return rows;
  };
  const Source encoder = model(
      R"((string[1] x) => (y) { y = ai.onnx.ml.OneHotEncoder <cats_strings = ["nan", "1e3", "-inf", "", "a"]> (x) })");
  CHECK(against_runtime(encoder, texts({"nan", "1e3", "-inf", "", "a", "5"}), no_tolerance) == "");
  const Source equal =
      model(R"((string[1] x) => (y) <string[3] k = {"7", "007", "b"}> { y = Equal(x, k) })", 19);
  CHECK(against_runtime(equal, texts({"b", "8"}), no_tolerance) == "");
  CHECK_HAS(against_runtime(equal, texts({"7"}), no_tolerance), "nan, but should be 1");
  CHECK_HAS(convert(equal).remarks.at(0).hint, "as '007");
}

TEST_CASE("A note says how the dimensions of a square tensor were matched") {
  const App app(
      schema_with("", "field s type tensor<float>(row[2],column[2]) { indexing: attribute }"));
  app.write_beside("square.onnxtxt", model_text("(float[1,2,2] x) => (y) { y = ReduceSum(x) }"));
  CHECK_HAS(app.add("square", "--bind 'x=attribute(s)'"), "column is axis 1, row is axis 2");
}

}  // namespace onnx2expr::test

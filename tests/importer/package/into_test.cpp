// Adding a model to a profile of the user's.

#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

const std::string into_mine = quality_row + "--into mine ";

/// Adds the model, and checks that it serves, that the edit is stable, and that it can be undone.
void check_into(const App& app, const std::string& profile, const std::string& options = "") {
  const std::string schema = app.read();
  CAPTURE(schema);
  const std::string command = quality_row + "--into " + profile + ' ' + options;
  app.add("pair", command);
  CHECK(app.score(profile) == 12);
  const std::string once = app.listing();
  app.add("pair", command + " --check");
  app.add("pair", command);
  CHECK(app.listing() == once);
  app.add("pair", from_query + "--phase none");
  CHECK(app.read() == schema);
}

}  // namespace

TEST_CASE("The user's profile ranks by the model, and keeps all its own text", "[java]") {
  const App app("own_profile");
  std::string expected = app.read();
  expected.replace(expected.find("mine {"), 4, "mine inherits m");
  expected.insert(expected.rfind("    }\n}"),
                  "        second-phase {\n            expression: m_rank_score\n        }\n");
  CHECK_HAS(app.refuse("pair", into_mine + "--phase second --check", 1),
            "doc.sd: the file differs");
  CHECK(besides_unset(app.add("pair", into_mine + "--phase second")) == "");
  CHECK(app.read() == expected);
  CHECK(app.score("mine") == 12);
  CHECK(app.property("mine", "vespa.rank.secondphase") == "rankingExpression(m_rank_score)");
  CHECK(app.property("mine", "vespa.rank.firstphase") == "rankingExpression(quality)");
  CHECK(app.property("mine", "bm25(title).k1") == "1.5");

  CHECK_HAS(app.refuse("pair", from_query), "first run 'onnx2expr remove m'");
  CHECK_HAS(app.add("pair", into_mine + "--phase first"), "which was:\n  quality");
  app.add("pair", into_mine + "--phase second --rerank-count 7");
  app.add("pair", into_mine + "--phase second --rerank-count 8");
  CHECK(app.property("mine", "vespa.hitcollector.heapsize") == "8");
}

TEST_CASE("A model goes into a profile in every kind of hierarchy", "[java]") {
  const std::string shared = "constant c { file: c.json\n type: tensor(x[1]) }\n";
  const std::string two = "rank-profile a { " + quality +
                          " match-features: quality\n first-phase { expression: 1 } second-phase { "
                          "rerank-count: 1 } }\n"
                          "rank-profile b { match-features: now\n first-phase { expression: 2 } "
                          "second-phase { rerank-count: 2 } }\n";
  const std::string settled = "first-phase { expression: 3 } second-phase { rerank-count: 3 }\n";
  for (const auto& [profile, text] : std::vector<std::pair<std::string, std::string>>{
           {"mine",
            shared + "rank-profile base {}\nrank-profile mine inherits base {\n" + quality + "}"},
           {"mine", "rank-profile mine inherits default {\n" + quality + "}"},
           {"default", "rank-profile default {\n" + quality + "}"},
           {"my-own", "rank-profile base { " + quality +
                          " summary-features: quality }\n"
                          "rank-profile my-own inherits base {\n summary-features inherits "
                          "base { now }\n}"},
           {"mine", two + "rank-profile mine inherits a, b {\n" + settled +
                        "match-features inherits b {}\n}"},
           {"mine", two + "rank-profile mine inherits a, b {\n" + settled +
                        "match-features: firstPhase\n}"},
           {"out.in",
            shared + "rank-profile out { rank-profile in inherits out {\n" + quality + "} }"},
           {"out.in.most",
            "rank-profile out { match-features: now\n rank-profile in inherits out { rank-profile "
            "most inherits in {\n" +
                quality + "} } }"}}) {
    for (const char* options : {"", "--expose y"}) {
      const App app(schema_with(text));
      app.write("c.json", R"({"values": [1]})");
      check_into(app, profile, options);
    }
  }

  const App extended(
      "schema doc inherits base { document doc inherits base {}\nrank-profile mine inherits mine "
      "{\n" +
      quality + "} }");
  extended.write("schemas/base.sd",
                 "schema base { document base { field price type float { indexing: attribute } }\n "
                 "rank-profile mine {} rank-profile theirs {} }");
  check_into(extended, "mine");
  CHECK_HAS(extended.refuse("pair", "--into theirs"), "--schema base");
  CHECK_HAS(extended.refuse("pair", "--into mien"), "did you mean 'mine'?");
  CHECK_HAS(extended.refuse("pair", "--into default"), "add 'rank-profile default {}'");
}

TEST_CASE("An edit keeps the file's line ends, indentation and mode", "[java]") {
  const App app(schema_with(""));
  app.write("schemas/doc/sub/x.profile", "rank-profile mine {\r\n\t" +
                                             quality.substr(0, quality.size() - 1) +
                                             " # why\r\n}\r\n# after");
  fs::permissions(app.path() / "schemas/doc/sub/x.profile", fs::perms::owner_all);
  app.add("pair", into_mine + "--phase first");
  CHECK_HAS(app.read("schemas/doc/sub/x.profile"),
            " # why\r\n\tfirst-phase {\r\n\t\texpression: m_rank_score\r\n\t}\r\n}\r\n# after");
  CHECK(fs::status(app.path() / "schemas/doc/sub/x.profile").permissions() == fs::perms::owner_all);
  CHECK(app.score("mine") == 12);

  const App one_line(
      schema_with("rank-profile mine{function quality(){expression:2}first-phase{}}"));
  one_line.add("pair", into_mine + "--phase first --expose y");
  CHECK(one_line.score("mine") == 12);
}

TEST_CASE(
    "The model reads the profile's own inputs, constants and tensors, and its children's "
    "overrides",
    "[java]") {
  const App app(schema_with(R"(rank-profile mine {
      inputs { query(age): 30
               query(rows) tensor<float>(r{},x[2]) }
      constants { w tensor(k[2]): [3, 4] }
      function rows() { expression: query(rows) * 2 }
      function scaled(a) { expression: attribute(a) * 5 }
    }
    rank-profile child inherits mine { function scaled(a) { expression: attribute(a) * 7 } })"));
  app.add("pair", "--into mine --bind 'x=[scaled(price), query(age)]'");
  CHECK(app.score("mine") == 305);
  CHECK(app.score("child") == 307);
  app.add("pair", "--into mine --bind 'x=constant(w)'");
  CHECK(app.score("mine") == 43);
  app.add("pair", "--into mine --bind x=rows --phase global --with-children");
  CHECK(app.score("mine",
                  {{"query(rows)",
                    {expr::Type(expr::CellType::float32, {{"r"}, {"x", 2}}), {1, 2}, {{"0"}}}}}) ==
        42);
}

TEST_CASE("Several models go into one profile, in any order and from each other's scores",
          "[java]") {
  const App app(
      schema_with("rank-profile base { match-features: now }\nrank-profile mine inherits base {\n" +
                  quality + "second-phase { expression: a_rank_score + b_rank_score }\n}"));
  const std::string a = into_mine + "--name a --expose y ";
  const std::string b = "--name b --into mine --bind 'x=[a_rank_score, quality]' --expose y ";
  CHECK_HAS(app.add("pair", a), "'b_rank_score' is neither");
  CHECK(app.add("pair", b) == "");
  CHECK(app.score("mine", {}, "b_rank_score") == 32);
  const std::string listed = app.property("mine", "vespa.match.feature");
  CHECK((has(listed, "now") && has(listed, "a_y") && has(listed, "b_y")));
  const std::string both = app.listing();
  app.add("pair", a);
  app.add("pair", b);
  CHECK(app.listing() == both);

  CHECK_HAS(app.refuse("pair", "--name a --into mine --bind 'x=[b_rank_score, quality]'"), "cycle");
  CHECK_HAS(app.refuse("pair", "--name c --inherits a"), "--inherits mine");
  app.run("sed -i 's/function quality/function renamed/' app/schemas/doc.sd");
  CHECK_HAS(app.refuse("pair", b), "which the profile 'mine' no longer defines");
}

TEST_CASE("A name of the user's never overrides one of the model's by chance") {
  const App app(
      schema_with("rank-profile mine { " + quality + "function m_y() { expression: 1 } }"));
  CHECK_HAS(app.refuse("pair", into_mine), "'m_y' is also a name in the model 'm'");
}

TEST_CASE("The fast-forest evaluator is turned on only where it changes nothing of the user's",
          "[java]") {
  for (const auto& [profiles, property] : std::vector<std::pair<std::string, std::string>>{
           {"rank-profile mine { rank-properties { a: 1 } }", "true"},
           {"rank-profile mine { rank-properties { vespa.eval.use_fast_forest: false } }", "false"},
           {"rank-profile mine {} rank-profile child inherits mine { first-phase { expression: "
            "if(now < 1, 1, 2) + if(now < 2, 1, 2) } }",
            ""},
           {"rank-profile mine {} rank-profile b { rank-properties { a: 1 } } rank-profile both "
            "inherits mine, b {}",
            ""}}) {
    const App app(schema_with(profiles));
    const Finished result = app.run(
        "onnx2expr $CORPUS/gradient_boosting_regressor_skl/model.onnx --name m -o app --into mine");
    CHECK(result.status == 0);
    CHECK(has(result.err, "add 'vespa.eval.use_fast_forest: true'") == property.empty());
    CHECK(app.property("mine", "vespa.eval.use_fast_forest") == property);
  }
}

TEST_CASE("A cycle is found through a forest") {
  const App cyclic(
      schema_with("rank-profile mine { function quality() { expression: firstPhase } }"));
  const Finished through_trees = cyclic.run(
      "onnx2expr $CORPUS/ranker_nan_xgb/model.onnx --name m -o app --schema doc --into mine "
      "--phase first "
      "--bind 'input=[quality, quality, now, now, now, now, now, now]'");
  CHECK(through_trees.status == 2);
  CHECK_HAS(through_trees.err, "a cycle");
}

TEST_CASE("An edit is written with the model or not at all, and concurrent ones all land",
          "[java]") {
  const App app(schema_with("rank-profile mine {\n" + quality + "}"));
  app.write("schemas/doc/other.profile", "rank-profile other {}");
  const std::string before = app.listing();
  fs::permissions(app.path() / "schemas", fs::perms::owner_read | fs::perms::owner_exec);
  const Finished closed = app.run(
      "$([ $EUID = 0 ] && echo setpriv --bounding-set=-dac_override) onnx2expr pair.onnxtxt -o app "
      "--schema doc " +
      into_mine);
  fs::permissions(app.path() / "schemas", fs::perms::owner_all);
  CHECK(closed.status == 5);
  CHECK(app.listing() == before);

  app.run("for n in a b c d; do onnx2expr pair.onnxtxt --name $n -o app --schema doc " + into_mine +
          "& done; wait");
  for (const std::string name : {"a", "b", "c", "d"})
    CHECK(app.score("mine", {}, name + "_rank_score") == 12);
}

}  // namespace onnx2expr::test

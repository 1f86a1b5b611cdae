#include <nlohmann/json.hpp>

#include "expr/application/application.h"
#include "expr/application/resolver.h"
#include "expr/base/files.h"
#include "tests/support/application.h"
#include "tests/support/ranking.h"

namespace onnx2expr::test {
namespace {

const std::string fields_of_each_kind = R"(
    field title type string { indexing: index }
    field lines type array<string> { indexing: index }
    field shown type string { indexing: summary }
    field tag type string { indexing: attribute }
    field both type string { indexing: index | attribute }
    field flag type bool { indexing: attribute }
    field place type position { indexing: attribute }
    field emb type tensor<float>(x[2]) { indexing: attribute })";

std::string in_a_row(const char* feature) { return fmt::format("--bind 'x=[{}, 1]'", feature); }

}  // namespace

TEST_CASE("A rank feature that the backend would refuse is refused") {
  const App app(schema_with("", fields_of_each_kind));
  for (const char* feature :
       {"bm25(tag)", "bm25(shown)", "fieldMatch(tag)", "fieldMatch(lines)", "freshness(title)",
        "freshness(tag)", "attributeMatch(both)", "nativeRank(title,shown)",
        "closeness(field,title)", "closeness(feild,emb)", "attribute(flag).count",
        "attribute(emb,0)", "attribute(price).size", "fieldMatch(title).completness",
        "fieldTermMatch(title)", "term(0).wait"}) {
    CAPTURE(feature);
    CHECK_HAS(app.refuse("pair", in_a_row(feature)), "the backend refuses");
  }
  for (const char* feature :
       {"nativeRank(titel)", "nativeRank(title,body)", "closeness(field,nosuch)"})
    CHECK_HAS(app.refuse("pair", in_a_row(feature)), "needs the field");
  for (const char* feature :
       {"bm25(lines)", "bm25(both)", "fieldMatch(title).completeness", "freshness(price).logscale",
        "attributeMatch(tag).matches", "nativeRank", "nativeRank(title,tag)",
        "closeness(field,emb)", "closeness(label,any)", "distance(place).km",
        "attribute(price).count", "matches(tag,0)"})
    app.add("pair", in_a_row(feature));
  app.add("pair", in_a_row("fieldMatch(title).novel") + " --type 'fieldMatch(title).novel=double'");
}

TEST_CASE("In streaming mode, any field may be searched") {
  const App app(schema_with("", fields_of_each_kind));
  app.write("services.xml", R"(<services><content><documents>
      <document type="doc" mode="streaming"/></documents></content></services>)");
  app.add("pair", in_a_row("fieldMatch(lines)"));
}

TEST_CASE("The key of a weighted set reaches the backend as it was written") {
  const App app(schema_with("", "field ws type weightedset<string> { indexing: attribute }"));
  app.add(
      "pair",
      "--phase global --bind 'x=[attribute(ws,007).weight, 2 * attribute(ws,sci-fi).contains]'");
  const Verdict verdict = ask_vespa({app.path(), "m"});
  REQUIRE(verdict.error == "");
  std::string scripts;
  for (const auto& [key, value] : verdict.properties) scripts += value + '\n';
  CHECK_HAS(scripts, R"(attribute(ws,"007").weight)");
  CHECK_HAS(scripts, R"(attribute(ws,"sci-fi").contains)");
  const expr::Values hit =
      values({{R"(attribute(ws,"007").weight)", "5"}, {R"(attribute(ws,"sci-fi").contains)", "1"}});
  if (!has_real_backend()) CHECK(Deployed(app.path()).rank("m", {hit}) == std::vector{25.0});
}

TEST_CASE("A rank feature from a later Vespa gets a note") {
  const App app(
      schema_with("rank-profile logged { match-features: novel(title) }\n"
                  "rank-profile other { function later() { expression: newer(title) * 2 } }",
                  fields_of_each_kind));
  for (const char* feature : {"bm25(title,heading)", "num_docs_indexed", "novel(title)"})
    CHECK_HAS(app.add("pair", in_a_row(feature)), "taken to be from a later release");
  CHECK_HAS(app.refuse("pair", in_a_row("later")), "state its type with --type");
  CHECK_HAS(app.add("pair", in_a_row("later") + " --type 'newer(title)=double'"),
            "a later release");
}

TEST_CASE("A feature that deployment expands must not stand in a cell") {
  const App app(schema_with(R"(rank-profile own {
      function row() { expression: tensor(x[2]):[normalize_linear(attribute(price)), 1] } })"));
  CHECK_HAS(app.refuse("pair", "--phase global --bind x=row"), "in the cell of a tensor");
}

TEST_CASE("The check accepts the rank features that the backend's verifier accepts") {
  const fs::path folder = testdata / "backend";
  const expr::Application application(expr::Sources::read(folder));
  expr::Resolver& resolver =
      application.resolver(*application.schema("doc").find_profile("default"));
  const std::string text = read_file(folder / "features.json");
  for (const auto& [verdict, features] :
       nlohmann::json::parse(text).get<std::map<std::string, expr::Names>>()) {
    for (const std::string& feature : features) {
      std::string objection;
      try {
        const expr::Meaning meaning = resolver.meaning(feature);
        if (!meaning.problems.empty()) objection = meaning.problems[0].what();
        if (!meaning.later_features.empty()) objection = "it is from a later release";
      } catch (const Error& error) {
        objection = error.what();
      }
      CAPTURE(feature, objection);
      CHECK(objection.empty() == (verdict == "accepted"));
    }
  }
}

TEST_CASE("A count for each node cannot join a total count") {
  const App app(schema_with(R"(
      rank-profile own { second-phase { expression: 1
        total-rerank-count: 200 } }
      rank-profile child inherits own {})"));
  for (const char* place : {"--into own", "--into child", "--inherits own"}) {
    const std::string options = fmt::format("{}--phase second {}", from_query, place);
    CHECK_HAS(app.refuse("pair", options + " --rerank-count 50"), "total-rerank-count");
  }
  app.add("pair", "--phase second --into own --with-children");
  CHECK(ask_vespa({app.path(), "own"}).error == "");
}

}  // namespace onnx2expr::test

#include "tests/support/application.h"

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

// The verdicts are those of the blueprints in Vespa's searchlib.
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
  const std::string profile = app.read("schemas/doc/m.profile");
  CHECK_HAS(profile.substr(profile.find("match-features")), "m_attribute_ws_007_weight");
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
  app.add("pair", "--phase second --into own");
  CHECK(ask_vespa({app.path(), "own"}).error == "");
}

}  // namespace onnx2expr::test

// The rows that verify reads from Vespa and pyvespa. `pair` gives x[0] + 10 * x[1].

#include "tests/random/dice.h"
#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

const std::string scalars = "--bind 'x=[bm25(title), attribute(price)]'";
const std::string vector = "--bind 'x=attribute(pair)'";

Finished verified_rows(const std::string& rows, const std::string& options = scalars) {
  const App app("fields");
  app.write("schemas/doc.sd",
            "schema doc { document doc {\nfield title type string { indexing: index }" +
                app.read().substr(app.read().find("document doc {") + 14));
  app.write_beside("rows", rows);
  return app.run("onnx2expr verify pair.onnxtxt -o app --schema doc --data rows " + options);
}

std::string response(const std::vector<std::string>& hits, const char* list = "matchfeatures") {
  std::vector<std::string> children;
  children.reserve(hits.size());
  for (const std::string& features : hits) {
    children.push_back(fmt::format(
        R"({{"id": "id:a:doc::1", "relevance": 1, "fields": {{"{}": {{{}}}}}}})", list, features));
  }
  return fmt::format(R"({{"root": {{"id": "toplevel", "relevance": 1, "children": [{}]}}}})",
                     fmt::join(children, ", "));
}

std::string hit(double text, double price, double score) {
  return fmt::format(R"json("bm25(title)": {}, "attribute(price)": {}, "pair_rank_score": {})json",
                     text, price, score);
}

void check_agrees(const Finished& result, const std::string& served, int rows = 1) {
  CAPTURE(result.err);
  CHECK(result.status == 0);
  CHECK_HAS(result.out, fmt::format("served {0}: {1} of {1} rows agree", served, rows));
}

}  // namespace

TEST_CASE("A response is read as people save it") {
  const std::string two = response({hit(2, 3, 32), hit(1, 0.5, 6)});
  check_agrees(verified_rows(two), "pair_rank_score", 2);
  check_agrees(verified_rows(two + "\n\n" + two + "\r\n"), "pair_rank_score", 4);
  check_agrees(verified_rows("\xEF\xBB\xBF" + two), "pair_rank_score", 2);
  check_agrees(verified_rows(fmt::format("[{0},\n{0}]", two)), "pair_rank_score", 4);
  check_agrees(verified_rows(response({hit(2, 3, 32)}, "summaryfeatures")), "pair_rank_score");
  std::string indented;
  for (const char each : two)
    indented += each == ',' || each == '{' ? std::string{each, '\n', ' '} : std::string{each};
  check_agrees(verified_rows(with_crlf(indented + "\n" + indented)), "pair_rank_score", 4);
}

TEST_CASE("A served score that differs is a failure, and a change of order is reported") {
  const Finished result = verified_rows(response({hit(2, 3, 32), hit(1, 1, 11)}) + "\n" +
                                        response({hit(2, 3, 32), hit(1, 1, 40)}));
  CHECK(result.status == 1);
  CHECK_HAS(result.err, "line 2, hit 2");
  CHECK_HAS(result.err, "Vespa served 40, but the expressions give 11");
  CHECK_HAS(result.out, "order: the same in 1 of 2 queries\n  query 'line 2'");
}

TEST_CASE("A tensor is read in each form that Vespa renders") {
  const std::string type = R"json("type": "tensor<float>(x[2])", )json";
  for (
      const std::string& form : std::vector<std::string>{
          "{" + type + R"("values": [1.5, -2]})", "[1.5, -2]",
          "{" + type + R"("values": "3FC00000C0000000"})", R"("3FC00000C0000000")",
          "{" + type +
              R"("cells": [{"address": {"x": "1"}, "value": -2}, {"address": {"x": "0"}, "value": 1.5}]})"}) {
    CAPTURE(form);
    check_agrees(
        verified_rows(response({R"json("pair_rank_score": -18.5, "attribute(pair)": )json" + form}),
                      vector),
        "pair_rank_score");
  }
  for (const std::string form :
       {R"json({"type": "tensor<float>(r{},x[2])", "blocks": {"0": [1.5, -2]}})json",
        R"({"0": "3FC00000C0000000"})"}) {
    CAPTURE(form);
    check_agrees(
        verified_rows(response({R"json("pair_rank_score": -18.5, "attribute(rows)": )json" + form}),
                      "--bind 'x=attribute(rows)'"),
        "pair_rank_score");
  }
  const Finished longer =
      verified_rows(response({R"json("attribute(pair)": [1, 2, 3])json"}), vector);
  CHECK(longer.status == 4);
  CHECK_HAS(longer.err, "it has 3 cells, not 2");
}

TEST_CASE("A number in quotes is not taken for hexadecimal") {
  const Finished result = verified_rows(
      response({R"json("bm25(title)": "25", "attribute(price)": 0, "pair_rank_score": 37)json"}));
  CHECK(result.status != 0);
}

TEST_CASE("What onnx() served before a migration is compared") {
  const auto with = [](const std::string& name, double value) {
    return response({fmt::format(
        R"json("attribute(pair)": [1, 2], "{}": {{"type": "tensor<float>(d0[1],d1[1])", "values": [[{}]]}})json",
        name, value)});
  };
  check_agrees(verified_rows(with("onnx(pair).y", 21), vector), "onnx(pair).y");
  check_agrees(verified_rows(with("onnx(pair).alias", 21), vector), "onnx(pair).alias");
  CHECK(verified_rows(with("onnx(pair).y", 22), vector).status == 1);
}

TEST_CASE("A missing feature gets the block to paste") {
  const Finished result = verified_rows(response({R"json("bm25(title)": 2)json"}));
  CHECK(result.status == 4);
  for (const char* part :
       {"line 1, hit 1", "match-features {", "    attribute(price)\n", "    pair_rank_score\n"})
    CHECK_HAS(result.err, part);
}

TEST_CASE("The CSV of pyvespa's collector is read, also after a spreadsheet") {
  const std::string collected =
      "query_id,doc_id,relevance_label,relevance_score,match_attribute(price),match_bm25(title),"
      "match_pair_rank_score\nq1,a,1,32,3,2,32\nq1,b,0,6,0.5,1,6\nq2,a,0,10,1,0,10\n";
  const Finished result = verified_rows(collected);
  check_agrees(result, "pair_rank_score", 3);
  CHECK_HAS(result.out, "order: the same in 1 of 1 queries");
  std::string saved = with_crlf(collected + ",,,,,,\n");
  for (char& each : saved)
    each = each == ',' ? ';' : each == '.' ? ',' : static_cast<char>(std::toupper(each));
  CHECK(verified_rows(saved).out == result.out);
  CHECK_HAS(verified_rows(collected + "q2,b,0,1,cheap,0,1\n").err, "line 5");
  CHECK_HAS(verified_rows(collected, vector).err, "drops tensors");
}

TEST_CASE("NaN and infinities are read as Python writes them") {
  const Finished result = verified_rows(
      "{\"x\": [NaN, 1], \"y\": NaN}\n{\"x\": [-Infinity, 1], \"y\": -Infinity}\n{\"x\": [1, 1], "
      "\"y\": 11, \"note\": \"NaN\"}\n");
  CHECK(result.status == 0);
  CHECK_HAS(result.out, "y: 3 of 3 rows agree");
  CHECK_HAS(verified_rows("{\"x\": [1, 1]}\n\n{\"x\": [1, 1}\n{\"x\": [1, 1]}\n").err, "line 3");
}

TEST_CASE("The relevance of the hits that the last phase has ranked is compared") {
  const auto ranked = [](const std::vector<double>& relevances) {
    std::vector<std::string> hits;
    for (const double relevance : relevances) {
      hits.push_back(fmt::format(
          R"json({{"relevance": {}, "fields": {{"matchfeatures": {{"bm25(title)": {}, "attribute(price)": 1}}}}}})json",
          relevance, 3 - hits.size()));
    }
    return fmt::format(R"({{"root": {{"children": [{}]}}}})", fmt::join(hits, ","));
  };
  const std::string second = scalars + " --phase second --rerank-count 2";
  check_agrees(verified_rows(ranked({13, 12, 0.5}), second), "relevance", 2);
  const Finished other = verified_rows(ranked({13, 5, 0.5}), second);
  CHECK(other.status == 1);
  CHECK_HAS(other.err, "hit 2, output 'relevance': Vespa served 5");
  CHECK_HAS(other.err, "another profile, from an older deployment");
  // These are sorted by something else.
  CHECK(verified_rows(ranked({1, 5, 0.5}), second).status == 0);
}

TEST_CASE("A null in a response may be an infinity") {
  const App app(schema_with(""));
  app.write_beside("m.onnxtxt", model_text("(float[1] x) => (y) { y = Tanh(x) }"));
  for (const auto& [score, status] : {std::pair(-1.0, 0), {1, 0}, {-1e50, 0}, {0.5, 1}}) {
    app.write_beside(
        "rows",
        response({fmt::format(R"json("attribute(price)": null, "m_rank_score": {})json", score)}));
    CAPTURE(score);
    const Finished result =
        app.run("onnx2expr verify m.onnxtxt -o app --bind 'x=[attribute(price)]' --data rows");
    // A hit with no valid score compares nothing.
    CHECK(has(result.out, "served m_rank_score: 1 of 1") == (status == 0));
  }
}

TEST_CASE("The tolerance follows the spread of the expected scores") {
  for (const double scale : {1e-3, 1e-6, 1e-20}) {
    const auto rows = [&](double sign) {
      return fmt::format("x[0],x[1],y\n{0},0,{1}\n0,{0},{2}\n", scale, sign * scale,
                         sign * 10 * scale);
    };
    CAPTURE(scale);
    CHECK(verified_rows(rows(1)).status == 0);
    CHECK(verified_rows(rows(-1)).status == 1);
  }
  CHECK(verified_rows("x[0],x[1],y\n1000,0,1000.05\n1000.05,0,1000\n").status == 1);
  CHECK(verified_rows("x[0],x[1],y\n1e-6,0,-1e-6\n", scalars + " --atol 1e-4").status == 0);
}

TEST_CASE("No rows, a total and a footer are refused, and each result names its row") {
  const App app(schema_with(""));
  const auto evaluated = [&](const std::string& rows) {
    app.write_beside("rows.csv", "id,x[0],x[1]\n" + rows);
    return app.run("onnx2expr eval pair.onnxtxt --data rows.csv");
  };
  const std::string rows = "d1,1,2\n,,\nd2,3,4\n";
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"\n", "there are no rows"},
           {rows + "TOTAL:,4,6\n", "line 5: 'TOTAL:' looks like the total"},
           {rows + "Summe,4,6\nd3,1,1\n", "line 5: 'Summe' looks like the total"},
           {rows + "Average,2,3\n\nExported today\n", "line 5: 'Average' looks like the total"},
           {rows + "Exported on 2 May,,\n", "line 5: 'Exported on 2 May' looks like the footer"}}) {
    const Finished result = evaluated(text);
    CHECK(result.status == 4);
    CHECK_HAS(result.err, cause);
  }
  const Finished result = evaluated(rows + "d3,4,6\nTotal,1,1\nd4,2,2\nd5,,\n");
  CHECK(result.status == 0);
  CHECK_HAS(result.out, "line 4, d2\ny = tensor<float>(d0[1],d1[1]):[[43]]");
}

}  // namespace onnx2expr::test

#include <nlohmann/json.hpp>

#include "expr/base/files.h"
#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

/// A project whose one model stores its whole score, or all that does not read `query(q)`.
class FedApp : public App {
 public:
  FedApp(const std::string& fields, const std::string& profile, const std::string& source,
         const Shape& shape)
      : App(schema_with("rank-profile mine {\n" + profile + "\n}", fields)) {
    write_beside("m.onnxtxt",
                 model_text(fmt::format("(float[{}] x) => (y) <{}> {{ s = Softsign(x) h = "
                                        "MatMul(s, w) t = Tanh(h) y = ReduceMean(t) }}",
                                        fmt::join(shape, ","), weights("w", {shape.back(), 900}))));
    write_beside("onnx2expr.toml",
                 "[[model]]\npackage = 'app'\nschema = 'doc'\nfile = 'm.onnxtxt'\nphase = 'none'\n"
                 "precompute = true\nbind.x = '" +
                     source + "'\n");
    const Finished built = run("onnx2expr build");
    INFO(built.err);
    REQUIRE((built.status == 0 && has(read(), "m_precomputed_")));
  }

  Finished feed(const std::string& text, const std::string& options = "") const {
    write_beside("docs.json", text);
    return run("onnx2expr feed " + options + " < docs.json");
  }

  /// The name and the value of the field that a put of these fields gets.
  std::pair<std::string, nlohmann::json> stored(const std::string& fields) const {
    const Finished result = feed(R"({"put": "id:a:doc::1", "fields": {)" + fields + "}}");
    CAPTURE(fields, result.err, result.out);
    REQUIRE(result.status == 0);
    const auto all = nlohmann::ordered_json::parse(result.out)["fields"];
    REQUIRE(has(std::prev(all.end()).key(), "m_precomputed_"));
    return {std::prev(all.end()).key(), all.back()};
  }

  /// Whether Vespa uses what `fields` store, if its attributes have these values.
  bool uses(const std::string& fields, expr::Values attributes) const {
    const auto [name, cells] = stored(fields);
    attributes["attribute(" + name + ")"] =
        expr::evaluate(fmt::format("tensor<float>(x[{}]):{}", cells.size(), cells.dump()));
    return score("m", attributes, "m_is_precomputed") == 1;
  }
};

std::string attribute_of(const std::string& name, const std::string& type) {
  return fmt::format("field {} type {} {{ indexing: attribute }}\n", name, type);
}

const std::string pair_field = attribute_of("v", "tensor<float>(x[2])");
const std::string plain_put = R"({"put":"id:a:doc::1","fields":{"v":[1,2]}})";

std::vector<nlohmann::json> operations_in(std::string_view text) {
  std::vector<nlohmann::json> all;
  while (!text.empty()) all.push_back(nlohmann::json::parse(take_line(text)));
  return all;
}

}  // namespace

TEST_CASE("The filter adds one member, and leaves every other byte and operation") {
  const FedApp app(pair_field, "", "attribute(v)", {2});
  const auto [name, cells] = app.stored(R"("v": [1, 2])");
  const std::string others =
      "{\"remove\": \"id:a:doc::2\"}\n"
      "{\"put\": \"id:a:other::3\", \"fields\": {\"v\": \"text\"}}\n"
      "{\"update\": \"id:a:doc::4\", \"fields\": {\"price\": {\"assign\": 3}}}\n"
      "{\"update\": \"id:a:doc::5\", \"fields\": {\"v\": {\"modify\": {\"cells\": []}}}}\n";
  const std::string start =
      R"({ "fields" : {"t": "\"fields\": {\u00e9}\\", "n": 1.10, "big": 12345678901234567890, "v": [1, 2.0])";
  const std::string end = " } , \"id\": \"id:a:doc:n=7:x:y\" }\n";
  const Finished result = app.feed(start + end + others);
  CHECK((result.status == 0 && result.err.empty()));
  CHECK(result.out.starts_with(start + ",\"" + name + "\":["));
  CHECK(result.out.ends_with("]" + end + others));
  CHECK(operations_in(result.out)[0]["fields"][name] == cells);
  CHECK(app.feed(result.out).out == result.out);

  const auto fields_after = [&](const std::string& operation, const std::string& options = "") {
    return operations_in(app.feed(operation, options).out).at(0)["fields"];
  };
  CHECK(fields_after(R"({"update": "id:a:doc::1", "fields": {"v": {"assign": [1, 2]}}})")[name] ==
        nlohmann::json{{"assign", cells}});
  CHECK(fields_after(R"({"id": "id:a:doc::1", "fields": {")" + name +
                     R"(": {"values": [9]}, "v": [1, 2]}})")[name] == cells);
  CHECK(fields_after(plain_put, "--hex")[name].get<std::string>().size() == 8 * cells.size());
  CHECK(operations_in(app.feed(others + plain_put, "--updates").out) ==
        std::vector<nlohmann::json>{
            {{"update", "id:a:doc::1"}, {"fields", {{name, {{"assign", cells}}}}}}});
}

TEST_CASE("A feed gives the same operations however it was saved") {
  const FedApp app(pair_field, "", "attribute(v)", {2});
  nlohmann::json all = {nlohmann::json::parse(plain_put), {{"remove", "id:a:doc::2"}}};
  all.push_back({{"id", "id:a:doc::3"}, {"fields", {{"s", {{{"id", 1}}, {{"id", "}"}}}}}}});
  const auto joined = [&](const std::string& between, int indent = -1) {
    return all[0].dump(indent) + between + all[1].dump(indent) + between + all[2].dump(indent);
  };
  const std::vector<nlohmann::json> expected = operations_in(app.feed(joined("\n") + '\n').out);
  REQUIRE(expected.size() == 3);
  for (const std::string& text : {joined("\n"), "\xEF\xBB\xBF" + joined("\r\n\r\n"), joined(""),
                                  joined("\n", 2), joined("\r"), all.dump(), all.dump(0),
                                  all.dump(1, '\t'), "[\n" + joined(",\n") + "\n]\n"}) {
    const Finished result = app.feed(text);
    CAPTURE(text, result.err);
    CHECK(result.status == 0);
    CHECK(operations_in(result.out) == expected);
  }
  CHECK(app.feed("[]").out == "");
}

TEST_CASE("A bad line is named and goes through, and spoils no other") {
  const FedApp app(pair_field, "", "attribute(v)", {2});
  const std::string good = app.feed(plain_put).out;
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {R"({"put":"id:a:doc::7","fields":{"v":[1]}})",
            ", id:a:doc::7: the field 'v': it has 1"},
           {R"({"put":"id:a:doc::7","fields":{"v":[1,)", ", id:a:doc::7: it is not JSON"},
           {R"({"put":"id:a:doc::7","fields":{"t":"cut)", ", id:a:doc::7: it is not JSON"},
           {R"({"put":"id:a:doc::7","fields":{"v":[1,NaN]}})", ", id:a:doc::7: it is not JSON"},
           {R"({"put":"7","fields":{}})", ": its id is not"},
           {R"({"fields":{}})", ": it has no \"put\""},
           {"[INFO] done", ": it is not JSON"}}) {
    const Finished result = app.feed(fmt::format("{0}\n\n{1}\n{0}\n", plain_put, line));
    CHECK(result.status == 4);
    CHECK(result.out == good + line + '\n' + good);
    CHECK_HAS(result.err, "line 3" + cause);
    CHECK_HAS(result.err, "1 of 3 operations could not be read");
  }
}

TEST_CASE("The filter keeps the order, holds nothing back, and ends quietly at a closed pipe") {
  const FedApp app(pair_field, "", "attribute(v)", {2});
  const std::string many =
      R"(seq 1500 | sed 's/.*/{"put":"id:a:doc::&","fields":{"v":[&,1]}}/' > many; )";
  CHECK(app.run(many + "cmp <(onnx2expr feed --threads 4 < many | cut -d '\"' -f 4) <(cut -d '\"' "
                       "-f 4 many)")
            .status == 0);
  const Finished closed = app.run("set -o pipefail; onnx2expr feed < many | head -c 1");
  CHECK((closed.status == 0 && closed.err.empty()));
  CHECK(app.run("onnx2expr feed < many > /dev/full").status == 5);
  CHECK_HAS(
      app.run("coproc onnx2expr feed; head -n 1 many >&${COPROC[1]}; head -n 1 <&${COPROC[0]}").out,
      "m_precomputed_");
  CHECK_HAS(app.run("sed -i s/m_precomputed/gone/ app/schemas/doc.sd; onnx2expr feed < many").err,
            "run 'onnx2expr build'");
}

TEST_CASE("Every form of a tensor gives the value that Vespa holds", "[java]") {
  const FedApp dense(attribute_of("v", "tensor<bfloat16>(x[2],y[2])"), "", "attribute(v)", {2, 2});
  const auto expected = dense.stored(R"("v": [1, 2, 0, 0.5])");
  for (
      const char* form :
      {"[[1, 2], [0, 0.5]]", R"([1.001, 2.01, "0", "0.5"])", R"("3F80400000003f00")",
       R"({"values": "3F80000040000000000000003F000000"})",
       R"j({"type": "tensor(z[9])", "values": [[1, 2], [0, 0.5]]})j",
       R"({"cells": [{"address": {"x": "0", "y": "0"}, "value": 1}, {"address": {"y": "1", "x": "0"},
           "value": 2}, {"address": {"x": 1, "y": 1}, "value": 0.5}]})"})
    CHECK(dense.stored(R"("v": )" + std::string(form)) == expected);
  CHECK(dense.stored("") == dense.stored(R"("v": null)"));
  CHECK(dense.uses("", values({{"attribute(v)", "tensor<bfloat16>(x[2],y[2])(0)"}})));

  const FedApp mixed(attribute_of("v", "tensor<float>(r{},x[2])"), "", "attribute(v)", {2, 2});
  const std::string rows = R"({"1": [3, 4], "0": [1, 2]})";
  for (const std::string& form :
       {R"({"blocks": )" + rows + "}",
        std::string(
            R"({"blocks": [{"address": {"r": "0"}, "values": [1, 2]}, {"address": {"r": "1"},
           "values": "4040000040800000"}]})")})
    CHECK(mixed.stored(R"("v": )" + form) == mixed.stored(R"("v": )" + rows));
  const auto held = [](std::vector<expr::Names> labels) {
    const expr::Type type(expr::CellType::float32, {{"r"}, {"x", 2}});
    return expr::Values{{"attribute(v)", {type, {1, 2, 3, 4}, std::move(labels)}}};
  };
  CHECK(mixed.uses(R"("v": )" + rows, held({{"0"}, {"1"}})));
  CHECK(!mixed.uses(R"("v": )" + rows, held({{"1"}, {"0"}})));
}

TEST_CASE("Single values are read as their fields hold them, and any change shows", "[java]") {
  const FedApp app(attribute_of("time", "long") + attribute_of("sold", "bool") +
                       attribute_of("small", "byte") + attribute_of("list", "array<int>") +
                       attribute_of("tags", "weightedset<string>"),
                   "",
                   "[attribute(price), attribute(time), attribute(sold), attribute(small), "
                   "attribute(list,1), attribute(list).count, attribute(tags,red).weight]",
                   {7});
  const std::string fields =
      R"("price": 0.1, "time": "1700000000000001", "sold": true, "small": 3, "list": [4, 5, 6], "tags": {"red": 8})";
  const expr::Values held = values({{"attribute(price)", "0.10000000149011612"},
                                    {"attribute(time)", "1700000000000001"},
                                    {"attribute(sold)", "1"},
                                    {"attribute(small)", "3"},
                                    {"attribute(list,1)", "5"},
                                    {"attribute(list).count", "3"},
                                    {"attribute(tags,red).weight", "8"}});
  CHECK(app.uses(fields, held));
  for (const auto& [name, value] :
       std::map<std::string, double>{{"attribute(price)", 0.10000000894069672},
                                     {"attribute(time)", 1700000000000002},
                                     {"attribute(small)", -3},
                                     {"attribute(sold)", nan}}) {
    expr::Values changed = held;
    changed[name].cells[0] = value;
    CHECK(!app.uses(fields, changed));
  }
  CHECK_HAS(app.feed(R"({"put": "id:a:doc::1", "fields": {"small": 200}})").err,
            "200 is not a value of the type byte");
  // Unset, the price is NaN, and so is the score.
  const Finished unset = app.feed(R"({"put": "id:a:doc::1", "fields": {}})");
  CHECK((unset.status == 0 && !has(unset.out, "precomputed") && has(unset.err, "ranked in full")));
}

TEST_CASE("The user's functions are looked through, and an edit of one is noticed", "[java]") {
  const std::string profile =
      "constants { mean tensor<float>(x[2]): [0.5, 1]\n shift: 2 }\n"
      "function t() { expression: attribute(v) - constant(mean) }\n"
      "function shifted(a) { expression: log(a + shift) }\n"
      "function brand() { expression: attribute(maker) == \"acme\" }\n"
      "function row() { expression: concat(t / sqrt(sum(t * t)), "
      "tensor<float>(x[2]):[shifted(attribute(price)), brand], x) }";
  const FedApp app(pair_field + attribute_of("maker", "string"), profile, "row", {4});
  const std::string fields = R"("v": [0.3, 2.7], "price": 1, "maker": "acme")";
  expr::Values held = values(
      {{"attribute(v)", "tensor<float>(x[2]):[0.3, 2.7]"}, {"attribute(maker)", "\"acme\""}});
  CHECK(app.uses(fields, held));
  CHECK(!app.uses(R"("v": [0.3, 2.7000003], "price": 1, "maker": "acme")", held));
  CHECK(!app.uses(R"("v": [0.3, 2.7], "price": 1, "maker": "Acme")", held));

  const auto [name, cells] = app.stored(fields);
  held["attribute(" + name + ")"] =
      expr::evaluate(fmt::format("tensor<float>(x[{}]):{}", cells.size(), cells.dump()));
  app.run("sed -i 's/shift: 2/shift: 2.01/' app/schemas/doc.sd");
  CHECK(app.score("m", held, "m_is_precomputed") == 0);
}

TEST_CASE("A function that joins the query's cells and the document's is taken apart", "[java]") {
  const App app(
      schema_with("rank-profile mine { inputs { query(q) tensor<float>(x[8]) }\n"
                  "function both() { expression: concat(query(q), attribute(v), x) } }",
                  attribute_of("v", "tensor<float>(x[200])")));
  app.write_beside("m.onnxtxt",
                   model_text(fmt::format("(float[1,208] x) => (y) <{}> {{ h = MatMul(x, w) r = "
                                          "Softsign(h) y = ReduceSum(r) }}",
                                          weights("w", {208, 256}))));
  const std::string options = "--precompute --bind x=both";
  app.add("m", options);
  CHECK(app.run("onnx2expr verify m.onnxtxt -o app --schema doc --name m " + options).status == 0);
  app.write_beside("onnx2expr.toml",
                   "[[model]]\npackage = 'app'\nschema = 'doc'\nfile = "
                   "'m.onnxtxt'\nprecompute = true\nbind.x = 'both'\n");
  expr::Values held = values({{"attribute(v)", "tensor<float>(x[200])(x / 256)"},
                              {"query(q)", "tensor<float>(x[8])(x - 3)"},
                              {"attribute(m_precomputed_264)", "tensor<float>(x[264])(0)"}});
  const double in_full = app.score("m", held);
  const nlohmann::json put = {{"put", "id:a:doc::1"},
                              {"fields", {{"v", held["attribute(v)"].cells}}}};
  app.write_beside("docs.json", put.dump());
  const Finished fed = app.run("onnx2expr feed < docs.json");
  REQUIRE(fed.err == "");
  operations_in(fed.out).at(0)["fields"]["m_precomputed_264"].get_to(
      held["attribute(m_precomputed_264)"].cells);
  CHECK(app.score("m", held, "m_is_precomputed") == 1);
  CHECK(std::abs(app.score("m", held) - in_full) < 1e-4);
}

TEST_CASE("A field that indexing computes is filled in from a visit") {
  const App app(
      schema_with("field e type tensor<float>(x[2]) { indexing: input text | embed | attribute }",
                  "field text type string { indexing: summary }"));
  app.write_beside(
      "m.onnxtxt",
      model_text(fmt::format(
          "(float[1,2] x) => (y) <{}> {{ h = MatMul(x, w) t = Tanh(h) y = ReduceMean(t) }}",
          weights("w", {2, 900}))));
  app.write_beside("onnx2expr.toml",
                   "[[model]]\npackage = 'app'\nfile = 'm.onnxtxt'\nprecompute = true\nbind.x = "
                   "'attribute(e)'\n");
  CHECK_HAS(app.run("onnx2expr build").out, "--field-set '[all]' | onnx2expr feed --updates");
  const std::string put = R"({"put":"id:a:doc::1","fields":{"text":"a"}})";
  const Finished fed = app.run("echo '" + put + "' | onnx2expr feed");
  CHECK(fed.out == put + '\n');
  CHECK_HAS(fed.err, "only a visit has those");
  app.write_beside("visit.jsonl",
                   R"({"id":"id:a:doc::1","fields":{"text":"a","e":{"values":[1,2]}}})");
  const Finished visited = app.run("onnx2expr feed --updates < visit.jsonl");
  CHECK_HAS(visited.out, R"({"update":"id:a:doc::1","fields":{"m_precomputed_)");
  CHECK(!has(visited.err, "warning"));
}

TEST_CASE("A feed that is cut off anywhere inside its array fails") {
  const FedApp app(pair_field, "", "attribute(v)", {2});
  const std::string whole = "[\n" + plain_put + ",\n" + plain_put + "\n]";
  for (const std::size_t size : {std::size_t{1}, std::size_t{9}, plain_put.size() + 2,
                                 plain_put.size() + 4, whole.size() - 9, whole.size() - 1}) {
    CAPTURE(size);
    CHECK(app.feed(whole.substr(0, size)).status == 4);
  }
  CHECK(app.feed(whole).status == 0);
}

TEST_CASE("Valid JSON is one operation, whatever its lines start with") {
  const FedApp app(pair_field, "", "attribute(v)", {2});
  const std::string put =
      "{\"put\":\"id:a:doc::1\",\"fields\":{\"people\":[\n{\"id\":\"id:a:doc::7\"},\n{\"put\":1}\n]"
      ","
      "\"s\":\n{\"fields\":2},\"v\":[1,2]}}\n";
  const Finished result = app.feed(put + put);
  CHECK(result.status == 0);
  REQUIRE(operations_in(result.out).size() == 2);
  CHECK(operations_in(result.out)[1]["fields"]["people"].size() == 2);
}

TEST_CASE("A whole operation goes out while the next is half written") {
  const FedApp app(pair_field, "", "attribute(v)", {2});
  app.write_beside("start", "[" + plain_put + "," + plain_put + R"(,{"put":"id)");
  CHECK(
      occurrences(
          app.run("coproc onnx2expr feed; cat start >&${COPROC[1]}; head -n 2 <&${COPROC[0]}").out,
          "m_precomputed_") == 2);
}

TEST_CASE("Numbers may be text in any tensor, and a dense one may have cells") {
  const FedApp dense(pair_field, "", "attribute(v)", {2});
  CHECK(dense.stored(R"("v": {"cells": {"1": "2", "0": 1}})") == dense.stored(R"("v": [1, 2])"));
  const FedApp mixed(attribute_of("v", "tensor<float>(r{},x[2])"), "", "attribute(v)", {2, 2});
  CHECK(mixed.stored(R"("v": {"0": ["1", "2.5"]})") == mixed.stored(R"("v": {"0": [1, 2.5]})"));
}

}  // namespace onnx2expr::test

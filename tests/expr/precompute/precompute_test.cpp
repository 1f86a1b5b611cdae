#include <random>

#include <nlohmann/json.hpp>

#include <catch2/generators/catch_generators.hpp>

#include "expr/base/files.h"
#include "expr/syntax/precomputation.h"
#include "importer/report/reports.h"
#include "importer/verify/verify.h"
#include "tests/random/ranker.h"
#include "tests/support/application.h"
#include "tests/support/feeding.h"

namespace onnx2expr::test {
namespace {

constexpr Tolerance as_verify{.relative = 1e-4, .absolute = 1e-4};

Arrays drawn_for(const nlohmann::json& inputs, std::mt19937& random) {
  Arrays row;
  for (const nlohmann::json& input : inputs) {
    const unsigned ids = input["ids"];
    Array cells(ids > 0 ? DType::int64 : DType::float32, input["shape"].get<Shape>());
    for (std::int64_t i = 0; i < cells.size(); ++i) {
      const auto noise = static_cast<float>((static_cast<double>(random()) / 0x1p30) - 2);
      cells.set(i, ids > 0 ? static_cast<double>(random() % ids) : noise);
    }
    row.emplace(input["name"], std::move(cells));
  }
  return row;
}

/// A tower over `d`, whose result meets `q`.
std::string tower(int inputs, int width = 16, unsigned seed = 1) {
  return model_text(fmt::format(
      "(float[{}] d, float[{}] q) => (y) <{}, {}> {{ h = MatMul(d, w) t = Tanh(h) e = MatMul(t, v) "
      "s = Softsign(e) y = MatMul(s, q) }}",
      inputs, width, weights("w", {inputs, 96}, seed), weights("v", {96, width}, seed + 1)));
}

Options precomputing(std::map<std::string, std::string> bindings) {
  Options options;
  options.bindings = std::move(bindings);
  options.precompute = true;
  return options;
}

}  // namespace

TEST_CASE("The benchmark's models score as in ONNX Runtime, whatever a document has stored",
          "[precompute]") {
  const TemporaryFolder folder;
  REQUIRE(shell(fmt::format("python -B bench/saved.py {}", folder.path().string())).err == "");
  std::set<std::string> gaining;
  for (const nlohmann::json& entry :
       nlohmann::json::parse(read_file(folder.path() / "models.json"))) {
    const std::string name = entry["name"];
    // Their few documents would take the sanitizers minutes.
    if (is_sanitized && !entry["has_query"].get<bool>()) continue;
    CAPTURE(name);
    Options options;
    options.name = "m";
    for (const nlohmann::json& input : entry["inputs"]) {
      if (!input["is_query"].get<bool>())
        options.bindings[input["name"]] = "attribute(" + input["name"].get<std::string>() + ")";
    }
    const Precomputed current(folder.path() / entry["file"], options);
    if (!current.program().precomputation) continue;
    gaining.insert(name);
    const Precomputed older(folder.path() / entry["retrained"], options);
    std::mt19937 random(1);  // NOLINT(cert-*, *-random-generator-seed)
    const std::vector rows = {drawn_for(entry["inputs"], random),
                              drawn_for(entry["inputs"], random)};
    CHECK(current.faults(rows, as_verify, true, &older) == "");
  }
  for (const char* name : {"Concat(384, 384), 256-128-64-1", "Two-tower", "DCN-v2", "DLRM", "MMoE"})
    CHECK(gaining.contains(name));
  CHECK(!gaining.contains("ColBERT MaxSim"));
}

TEST_CASE("Random rankers with random sides score the same, whatever a document has stored",
          "[random]") {
  constexpr unsigned deployed_every = 5;
  const unsigned first = std::stoul(setting("RANDOM_FIRST", "0"));
  const unsigned count = std::stoul(setting("RANDOM_RANKERS", "120"));
  unsigned storing = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    auto [text, options, inputs] = random_ranker(seed);
    const Source source = Source::from_bytes(text);
    std::mt19937 random(seed);
    options.bindings.clear();
    for (const std::string& input : std::views::keys(inputs[0])) {
      if (random() % 3 > 0) options.bindings[input] = "attribute(" + input + ")";
    }
    const bool deploy = seed % deployed_every == 0;
    if (deploy) options.phase = Phase::none;
    options.max_stored = std::array{64, 1000, 100'000}.at(random() % 3);
    const Precomputed precomputed(source, options);
    if (!precomputed.program().precomputation) continue;
    ++storing;
    CHECK(4 * precomputed.program().precomputation->type.size() <= options.max_stored.value());
    CHECK(precomputed.faults(inputs, as_verify, deploy) == "");
  }
  CHECK(storing > count / 4);
}

TEST_CASE("What is stored is the most that pays within the budget, and inspect lists the choices") {
  const Source source = model(fmt::format(
      "(float[64] d, float[64] e, float[8] q, float[200] r) => (y) <{}, {}, {}> {{ h = MatMul(d, "
      "w) t = Tanh(h) a = MatMul(t, v) s = Tanh(a) b = MatMul(s, q) g = MatMul(e, u) k = Tanh(g) c "
      "= MatMul(k, r) y = Add(b, c) }}",
      weights("w", {64, 200}), weights("v", {200, 8}, 2), weights("u", {64, 200}, 3)));
  Options options = precomputing({{"d", "attribute(d)"}, {"e", "attribute(e)"}});
  const auto stored_bytes = [&](std::int64_t budget) {
    options.max_stored = budget;
    const auto stored = convert(source, options).program.precomputation;
    return stored ? 4 * stored->type.size() : 0;
  };
  CHECK(stored_bytes(4096) == 16 + (4 * 8) + (4 * 200));
  CHECK(stored_bytes(847) == 16 + (4 * 8));
  CHECK(stored_bytes(47) == 0);
  CHECK(convert(source, options).remarks.back().hint == "add --max-stored 48");
  const std::vector<expr::StorageChoice> choices = inspect(source, options).storage;
  REQUIRE(choices.size() == 3);
  CHECK((choices[0].is_chosen && choices[1].values == std::vector<std::string>{"s"}));
  CHECK((choices[0].nanoseconds > choices[1].nanoseconds &&
         choices[1].nanoseconds > choices[2].nanoseconds));

  options.precompute = false;
  options.max_stored.reset();
  CHECK_HAS(inspect(source, options).advice.back(), "With --precompute");
  const auto [small, remarks] = convert(model("(float[2] d) => (y) { y = ReduceSum(d) }"),
                                        precomputing({{"d", "attribute(d)"}}));
  CHECK(!small.precomputation);
  CHECK_HAS(remarks.back().message, "save too little time");
}

TEST_CASE("A large cell does not hide a change in a small one") {
  const Source source = model(fmt::format(
      "(float[4] d) => (y) <float[4] scale = {{1e-12, 1, 1, 1}}, {}> {{ s = Mul(d, scale) h = "
      "MatMul(s, w) t = Tanh(h) y = ReduceMean(t) }}",
      weights("w", {4, 400})));
  const Precomputed precomputed(source, precomputing({{"d", "attribute(d)"}}));
  const auto row = [](double time, double price) {
    return Arrays{{"d", floats({4}, {static_cast<float>(time), 0.5, price, 0.25})}};
  };
  CHECK(precomputed.faults({row(1.7e6, 1.5), row(1.7e6, 1.5001)}, as_verify, true) == "");
  // Beside milliseconds, a checksum would miss a change of 0.003 in the price.
  CHECK(precomputed.stored_for(row(1.7e12, 1.5)).cells[3] == 0);
}

TEST_CASE("verify judges a row with its stored values, with stale ones and with none") {
  const Verification result =
      verify(Source::from_bytes(tower(32)), precomputing({{"d", "attribute(d)"}}));
  CHECK(result.passed());
  CHECK(
      (result.outputs[0].rows == 64 && result.stored[0].rows == 64 && result.stale[0].rows == 63));
  CHECK(result.rows_precomputed == 64);
}

TEST_CASE("Only what a feed or a visit has is precomputed") {
  const std::string fields =
      "field fed type tensor<float>(x[32]) { indexing: summary | attribute }\n"
      "field other type reference<base> { indexing: attribute }\n"
      "field count type int { indexing: attribute }";
  const auto function = [](const std::string& name, const std::string& factor) {
    return fmt::format("function {}() {{ expression: attribute(fed) * {} }}\n", name, factor);
  };
  const App app(schema_with(
      "field doubled type int { indexing: input count * 2 | attribute }\n"
      "field clicks type int { indexing: attribute \n attribute: mutable }\n"
      "import field other.far as far {}\nrank-profile mine {\n" +
          function("plain", "attribute(count)") + function("computed", "attribute(doubled)") +
          function("changing", "attribute(clicks)") + function("timed", "now") +
          function("matched", "nativeRank") + function("asked", "query(w)") + "}",
      fields));
  app.write("schemas/base.sd",
            "schema base { document base { field far type tensor<float>(x[32]) { indexing: "
            "attribute } } }");
  app.write_beside("net.onnxtxt", tower(32));
  for (const std::string source : {"attribute(far)", "changing", "timed", "matched", "asked"}) {
    CHECK_HAS(app.add("net", "--precompute --bind 'd=" + source + "'"), "nothing is stored");
    CHECK(!has(app.read(), "precomputed"));
  }
  app.add("net", "--precompute --bind d=computed");
  CHECK_HAS(app.read(), "m_precomputed_");
  app.add("net", "--precompute --bind d=plain");
  CHECK_HAS(app.read(), "m_precomputed_");
}

TEST_CASE("The field is one small edit, and retraining never changes its type", "[java]") {
  const std::string before =
      "schema doc {\r\n\tdocument doc {\r\n\t\tfield d type tensor<float>(x[32]) {\r\n\t\t\t"
      "indexing: attribute\r\n\t\t} # kept\r\n\t}\r\n\trank-profile mine {\r\n\t}\r\n}\r\n";
  const App app(before);
  const std::string into = GENERATE("", "--into mine --phase second ");
  const std::string options = into + "--precompute --bind 'd=attribute(d)' ";
  app.write_beside("net.onnxtxt", tower(32));
  CHECK_HAS(app.refuse("net", options + "--check", 1), "doc.sd: the file differs");
  app.add("net", options);
  CHECK_HAS(app.read(),
            "} # kept\r\n\t\t# Filled by 'onnx2expr feed'. A document without it is ranked the "
            "same, but more slowly.\r\n\t\tfield m_precomputed_20 type tensor<float>(x[20]) "
            "{\r\n\t\t\tindexing: attribute\r\n\t\t}\r\n\t}\r\n");
  CHECK_HAS(app.property(into.empty() ? "m" : "mine", "vespa.match.feature"), "m_is_precomputed");
  CHECK(app.add("net", options + "--check") == "");

  const std::string with_field = app.read();
  app.write_beside("net.onnxtxt", tower(32, 16, 5));
  CHECK(app.add("net", options) == "");
  CHECK(app.read() == with_field);
  app.write_beside("net.onnxtxt", tower(32, 24));
  CHECK_HAS(app.add("net", options), "no longer reads the field 'm_precomputed_20'");
  CHECK((has(app.read(), "m_precomputed_20 type") && has(app.read(), "m_precomputed_28 type")));
  CHECK(ask_vespa({app.path(), "m"}).error == "");
  CHECK_HAS(app.add("net", into + "--bind 'd=attribute(d)'"), "'m_precomputed_28'");
}

}  // namespace onnx2expr::test

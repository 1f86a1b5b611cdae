// Reading schemas, and the expressions in them.

#include "expr/application/resolver.h"
#include "expr/base/files.h"
#include "expr/eval/evaluator.h"
#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

const std::string awkward = R"(# { before
schema doc
{
    rank-profile function inherits summary { function inline field() { expression: 1 } first-phase { expression: field } }
    rank-profile summary
    {
        inputs { u
                 v: 2
                 query(t) tensor<float>(k{}, x[2]): {a: [1,
                                                         2]} }
        inputs {}
        constants { old { value: { {x:0}:1 }
                          type: tensor(x{}) }
                    constant(w) tensor(x[1]): file: files/w.json }
        rank-properties { "fieldMatch(function).maxAlternativeSegmentations": "1" # why
                          $q: 1 }
        match-phase { attribute: price order: descending max-hits: 10 }
        ignore-default-rank-features num-threads-per-search: 1
        match-features
        {
            attribute(price) # no brace here
        }
    }
    document doc {
        struct s { field w type int {} }
        field price type float { indexing: attribute
                                 attribute: sorting { ascending } attribute: fast-search }
        field function type string { indexing: index
                                     match { exact exact-terminator: "}#" } }
        field parts type array<s> { struct-field w { indexing: attribute } }
    }
    field extra type string { indexing { if (input function == "#}\"") { "a" } else { "b" } | attribute; } }
    fieldset default { fields: function }
    document-summary short inherits default { summary price {} }
}
# after })";

expr::Sources sources_of(const std::string& schema) {
  expr::Sources sources;
  sources.put("schemas/doc.sd", schema);
  return sources;
}

}  // namespace

TEST_CASE("A schema's tree prints back byte for byte, with any line ends") {
  std::vector<std::string> texts = {awkward};
  for (const fs::path& file : fs::recursive_directory_iterator(source_folder / "docs")) {
    if (file.extension() == ".sd") texts.push_back(read_file(file));
  }
  for (const fs::path& file : sorted_entries(testdata / "applications")) {
    if (file.extension() == ".sd") texts.push_back(read_file(file));
  }
  for (std::string& text : texts) {
    CHECK(print(expr::parse_schema_file(text)) == text);
    for (std::size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 2))
      text.insert(at, "\r");
    CHECK(print(expr::parse_schema_file(text)) == text);
  }
}

TEST_CASE("An awkward schema is read as Vespa reads it", "[java]") {
  const App app(awkward);
  app.write("files/w.json", R"({"values": [1]})");
  CHECK(besides_unset(
            app.add("quad",
                    "--bind 'x=[field, query(v), attribute(parts.w, 0), attribute(price)]' --into "
                    "function")) == "");
  CHECK(app.score("function", values({{"attribute(parts.w,0)", "3"}})) == 1321);
  CHECK_HAS(app.refuse("pair", "--bind 'x=[field, attribute(extra)]' --into function"),
            "attribute(extra) is string");
}

TEST_CASE("A schema that Vespa cannot read, or that is past a limit, is refused with the cause") {
  const std::string clean =
      schema_with("rank-profile a { function quality() {\n expression: 2\n} }");
  std::string carriage_returns = clean;
  std::ranges::replace(carriage_returns, '\n', '\r');
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  std::string nested;
  for (int i = 0; i < 100'000; ++i) nested += "rank-profile a { ";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"\xef\xbb\xbf" + clean, "doc.sd:1: the file starts with a byte order mark"},
           {carriage_returns, "carriage return alone"},
           {utf16, "UTF-16"},
           {schema_with("\xc2\xa0rank-profile a {}"), "no-break space"},
           {clean.substr(0, clean.size() - 2), "doc.sd:1: this block is never closed"},
           {schema_with(
                "rank-profile a { first-phase { expression: sum(tensor(k{}):{\n a: 1}) } }"),
            "doc.sd:6: a brace in this expression is not closed"},
           {schema_with(nested), "nested past the limit of 64"},
           {schema_with("fieldset a " + std::string(100'000, '{')), "nested past the limit of 64"},
           {clean + std::string(33 << 20, ' '), "past the limit of 33554432 bytes"}}) {
    CHECK_HAS(App(text).refuse("pair", quality_row, 4), cause);
  }
  const App deep(schema_with(
      "rank-profile a { function quality() { expression: " + std::string(100'000, '(') + "\n} }"));
  CHECK_HAS(deep.refuse("pair", quality_row), "past the limit of 1600 nested terms");
  std::string chain =
      "function f0(a) { expression: a }\nfunction quality() { expression: f60(now) }\n";
  for (int i = 1; i <= 60; ++i)
    chain +=
        fmt::format("function f{0}(a) {{ expression: f{1}(a + 1) * f{1}(a * 2) }}\n", i, i - 1);
  CHECK_HAS(App(schema_with("rank-profile a {" + chain + "}")).refuse("pair", quality_row),
            "different calls of functions");
}

TEST_CASE("Ast expressions have the types and the values that Vespa gives them", "[java]") {
  const std::vector<std::string> evaluated = {"sum(a, x)",
                                              "avg(a)",
                                              "max(a, x)",
                                              "max(a, 2)",
                                              "prod(a, x, y)",
                                              "l1_normalize(a, x)",
                                              "l2_normalize(a, y)",
                                              "softmax(a, y)",
                                              "argmax(a, y)",
                                              "argmin(a)",
                                              "matmul(a, b, y)",
                                              "xw_plus_b(a, b, sum(a, y), y)",
                                              "cosine_similarity(a, b, y)",
                                              "euclidean_distance(a, b, y)",
                                              "expand(b, z)",
                                              "b[1]",
                                              "a{x:1}",
                                              "a{x:(1), y:0}",
                                              "rename(a, (x, y), (y, x))",
                                              "concat(b, 1, y)",
                                              "cell_cast(b, bfloat16)",
                                              "map(a, f(v)(-v ^ 2))",
                                              "join(a, b, f(p,q)(p % q))",
                                              "merge(b, b, f(p,q)(p + q))",
                                              "tensor(i[3])(b{y:(i)} + i)",
                                              "tensor<float>(i[2]):[1.5f, 16]",
                                              "if(b[0] in [4, 5], 1, 2, 0.5)",
                                              "switch(b[1]) { case 4: 1, case 5: 2, default: 3 }",
                                              "1 + b[0] * 3 - 2 ^ 3 ^ 2",
                                              "!true || 1 < 2"};
  const std::vector<std::string> typed = {"m{k:a}",
                                          "m{k:\"b c\"}",
                                          "top(2, sum(m, y))",
                                          "cell_order(a, max)",
                                          "filter_subspaces(m, f(s)(sum(s) > 0))",
                                          "map_subspaces(m, f(s)(sum(s)))",
                                          "map_subspaces(m, f(s)(tensor(z[2])(s{y:(z)})))",
                                          "unpack_bits(attribute(bits))",
                                          "unpack_bits(attribute(bits), double, little)",
                                          "range(i[3])",
                                          "diag<float>(i[2],j[2])",
                                          "random(i[2])",
                                          "random(1) + random.match",
                                          "tensor(k{}):{a: 1, 'b': 2}",
                                          "tensor(k{},i[2]):{a: [1, 2]}",
                                          "tensor(k{}):{{k:a}: $u}",
                                          "tensor(j[1],i[2]):[[1, 2]]",
                                          "tensorFromLabels(attribute(tags), t)",
                                          "tensorFromWeightedSet(query(u))",
                                          "closest(m)",
                                          "tokenInputIds(8, b, b)",
                                          "elementwise(bm25(tags), e, float)",
                                          "total(a, x)",
                                          "total(a * 2, y)",
                                          "field(m)",
                                          "constant(c) * c",
                                          "abs(a)",
                                          "closeness(field, m)"};
  std::string functions;
  std::vector<std::string> all = evaluated;
  all.insert(all.end(), typed.begin(), typed.end());
  for (std::size_t i = 0; i < all.size(); ++i)
    functions += fmt::format("function f{}() {{\n expression: {}\n}}\n", i, all[i]);
  const std::string schema = schema_with(
      R"(rank-profile p {
        constants { c tensor<float>(q[2]): [1, 2] }
        function a() { expression: attribute(a) }
        function b() { expression: attribute(b) }
        function m() { expression: attribute(m) }
        function total(t, d) { expression: sum(t, d) }
        function field(f) { expression: attribute(f) }
      )" + functions +
          "}",
      R"(field a type tensor(x[2],y[3]) { indexing: attribute }
         field b type tensor<float>(y[3]) { indexing: attribute }
         field m type tensor<float>(k{},y[3]) { indexing: attribute }
         field bits type tensor<int8>(y[3]) { indexing: attribute }
         field tags type array<string> { indexing: attribute | index })");
  const expr::Values given = values(
      {{"a", "tensor(x[2],y[3]):[[1, 2, 3], [6, 5, 4]]"}, {"b", "tensor<float>(y[3]):[4, 5, 7]"}});
  const App app(schema);
  Request request{
      app.path(), "p", {}, {{{"attribute(a)", given.at("a")}, {"attribute(b)", given.at("b")}}}};
  for (std::size_t i = 0; i < evaluated.size(); ++i)
    request.functions.push_back(fmt::format("f{}", i));
  const Verdict verdict = ask_vespa(request);
  REQUIRE(verdict.error == "");

  const expr::Application application(sources_of(schema));
  expr::Resolver& resolver = application.resolver(*application.schema("doc").find_profile("p"));
  for (std::size_t i = 0; i < all.size(); ++i) {
    CAPTURE(all[i]);
    const std::string name = fmt::format("f{}", i);
    const auto type = verdict.properties.find("rankingExpression(" + name + ").type");
    CHECK(resolver.meaning(name).type.value().to_string() ==
          (type == verdict.properties.end() ? "double" : type->second));
    if (i >= evaluated.size()) continue;
    const std::vector<double> ours = expr::evaluate(all[i], given, expr::Engine::deployment).cells;
    const std::vector<double>& theirs = verdict.rows[0].at(name).cells;
    CHECK(std::ranges::equal(
        ours, theirs, [](double x, double y) { return std::fabs(x - y) <= 1e-6 * std::fabs(y); }));
  }
  CHECK(shell("onnx2expr eval 'sum(x * x)' --input 'x=tensor(i[2]):[3, 4]'").out == "25\n");
}

}  // namespace onnx2expr::test

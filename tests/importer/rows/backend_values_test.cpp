#include "expr/application/application.h"
#include "expr/application/resolver.h"
#include "expr/base/files.h"
#include "expr/base/text.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/parser.h"
#include "importer/rows/bound_input.h"
#include "importer/rows/field_values.h"
#include "tests/support/fields.h"
#include "tests/support/judge.h"

namespace onnx2expr::test {

TEST_CASE("A field gives each rank feature the value that it has in the backend") {
  const fs::path folder = testdata / "backend";
  const std::string text = read_file(folder / "values.jsonl");
  const expr::Application application(expr::Sources::read(folder));
  const expr::SchemaModel& schema = application.schema("doc");
  for (std::string_view rest = text; !rest.empty();) {
    const auto recorded = nlohmann::json::parse(take_line(rest));
    for (const auto& [name, value] : recorded["features"].items()) {
      const expr::Tensor expected = to_tensor(value);
      const expr::FeatureRef ref = expr::as_feature(name).value();
      const std::string field = ref.origin().subject();
      const std::string& type = schema.fields.attributes.at(field).type;
      const expr::Feature feature{
          ref, expected.type, type == "string" && ref.output.empty() && expected.type.is_scalar()};
      simdjson::dom::parser parser;
      const bool is_set = recorded["fields"].contains(field);
      // A feature alone does not say that its field is a bool.
      if (type == "bool" && !is_set) continue;
      const expr::Tensor ours = importer::value_in_ranking(
          feature, type,
          is_set ? std::optional(parser.parse(recorded["fields"][field].dump()).value())
                 : std::nullopt);
      CAPTURE(name, recorded["fields"]);
      CHECK(ours.to_string() == expected.to_string());
    }
  }
}

TEST_CASE("An element of an array counts as it was fed") {
  const auto score = [](const char* graph, const char* field, const char* binding,
                        const expr::Values& features) {
    const App app(schema_with("", fmt::format("field f type {} {{ indexing: attribute }}", field)));
    Options options;
    options.schema = read_schema(app.path(), "doc");
    options.bindings["x"] = binding;
    const expr::Program program = convert(model(graph), options).program;
    return expr::Evaluator(program).run(features).at(program.score_function).cells[0];
  };
  // These are the backend's values for [-128, 5], and for a text past the end.
  CHECK(score("(float[2] x) => (y) { y = ReduceSum(x) }", "array<byte>", "attribute(f)",
              values({{"attribute(f,0)", "sqrt(-1)"},
                      {"attribute(f,1)", "5"},
                      {"attribute(f).count", "2"}})) == -123);
  CHECK(
      score(
          R"((string[1] x) => (y) { y = ai.onnx.ml.LabelEncoder <keys_strings = ["", "a"], values_floats = [7.0, 8.0]> (x) })",
          "array<string>", "attribute(f,3)", values({{"attribute(f,3)", "0"}})) == 7);
}

TEST_CASE("A bool input is never true for want of a value") {
  const App app(schema_with("", "field flag type bool { indexing: attribute }"));
  app.write("services.xml", R"(<services><content><documents>
      <document type="doc" mode="streaming"/></documents></content></services>)");
  const auto score = [&](const std::string& feature, double value) {
    Options options;
    options.schema = read_schema(app.path(), "doc");
    options.bindings["x"] = feature;
    const expr::Program program =
        convert(model("(bool[1] x) => (y) <float a = {5}, float b = {7}> { y = Where(x, a, b) }"),
                options)
            .program;
    return expr::Evaluator(program)
        .run({{feature, expr::Tensor::scalar(value)}})
        .at(program.score_function)
        .cells[0];
  };
  CHECK(score("attribute(flag)", 1) == 5);
  CHECK(score("attribute(flag)", nan) == 7);
  CHECK(score("attribute(price)", 2) == 5);
  CHECK(score("attribute(price)", nan) == -1e50);
}

}  // namespace onnx2expr::test

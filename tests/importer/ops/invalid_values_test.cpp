#include "importer/onnx/runtime_copy.h"
#include "importer/rows/features.h"
#include "importer/verify/runtime.h"
#include "tests/support/fields.h"

namespace onnx2expr::test {

TEST_CASE("A hit has no valid score just where ONNX Runtime rejects its values") {
  const char* constants =
      "float[3,2] t = {1, 2, 3, 4, 5, 6}, float[2] u = {7, 8}, int64[2] column = {2, 1}, int64[2] "
      "row = {1, 2},"
      "int64[1] first = {0}, int64 one = {1}, float[2,2] m = {1, 2, 3, 4}, float[3] v = {1, 2, 4}";
  for (const char* nodes :
       {"r = Gather(t, i)", "j = Add(i, one) r = Gather(t, j)",
        "j = Reshape(i, row) r = GatherND(t, j)", "j = Reshape(i, row) r = GatherElements(t, j)",
        "r = ScatterElements <reduction = \"add\"> (v, i, u)",
        "j = Reshape(i, column) r = ScatterND <reduction = \"add\"> (v, j, u)",
        "r = ReverseSequence <batch_axis = 1, time_axis = 0> (t, i)",
        "j = Gather(i, one) s = SplitToSequence(t) r = SequenceAt(s, j)",
        "r = ai.onnx.ml.OneHotEncoder <cats_int64s = [0, 1, 2], zeros = 0> (i)"}) {
    const Source source = model(
        fmt::format("(int64[2] i) => (y) <{}> {{ {} y = ReduceSumSquare <keepdims = 0> (r) }}",
                    constants, nodes));
    const expr::Program program = convert(source).program;
    const importer::Runtime runtime(importer::serialize_with_outputs(*source.bytes, {}));
    int rejected = 0;
    for (const double id : {-1000, -4, -3, -1, 0, 1, 2, 3, 4, 1000}) {
      // ONNX Runtime leaves a sequence of length 0 unwritten.
      if (id == 0 && has(nodes, "ReverseSequence")) continue;
      Arrays inputs = {{"i", integers({1, id})}};
      double expected = nan;
      try {
        expected = runtime.run(inputs).at("y").at(0).number();
      } catch (const Error&) {
        ++rejected;
      }
      CAPTURE(nodes, id);
      CHECK_SCORE(expr::Evaluator(program)
                      .run(importer::to_features(program, inputs))
                      .at(program.score_function)
                      .cells[0],
                  expected);
    }
    CHECK(rejected > 0);
  }
}

TEST_CASE("An integer that is not set is valid only where the model takes it for missing") {
  const auto score = [](const char* nodes) {
    Options options;
    options.bindings["i"] = "attribute(n)";
    const Source source =
        model(fmt::format("(int64[1] i) => (y) <int64 low = {{0}}, int64 high = {{2}}, float[3] v "
                          "= {{1, 2, 4}}> {{ {} }}",
                          nodes));
    return Fielded(source, {"n type int"}, options).score("{}");
  };
  CHECK(score("j = Clip(i, low, high) y = Gather(v, j)") == -1e50);
  CHECK(score("j = Greater(i, high) y = Cast <to = 1> (j)") == -1e50);
  CHECK(score("y = ai.onnx.ml.LabelEncoder <keys_int64s = [1], values_floats = [5.0], "
              "default_float = 9.0> (i)") == 9);
}

TEST_CASE("A query's text gives no valid score where its number may stand for another text") {
  const auto score = [](const char* graph, const char* sent) {
    Options options;
    options.bindings["a"] = "query(a)";
    if (has(graph, "] b")) options.bindings["b"] = "attribute(b)";
    return Fielded(model(graph, 19), {"b type string"}, options)
        .score(fmt::format(R"json({{"query(a)": "{}", "b": "007"}})json", sent));
  };
  const char* encoder =
      R"((string[1] a) => (y) { y = ai.onnx.ml.LabelEncoder <keys_strings = ["7", "007", "8"], values_floats = [1.0, 2.0, 3.0]> (a) })";
  CHECK(score(encoder, "007") == -1e50);
  CHECK(score(encoder, "'007") == 2);
  CHECK(score(encoder, "8") == 3);
  const char* same = "(string[1] a, string[1] b) => (y) { e = Equal(a, b) y = Cast <to = 1> (e) }";
  CHECK(score(same, "007") == -1e50);
  CHECK(score(same, "'007") == 1);
  CHECK(score(same, "word") == 0);
}

TEST_CASE("A power of 1 is 1 in the container too") {
  Options options;
  options.phase = Phase::none;
  CHECK(against_runtime(model("(float[4] a, float[4] b) => (y) { y = Pow(a, b) }"),
                        {{{"a", floats({1, 1, -1, 2})}, {"b", floats({nan, inf, -inf, 3})}}},
                        float_tolerance, options) == "");
}

}  // namespace onnx2expr::test

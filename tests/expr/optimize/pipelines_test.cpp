#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("An integer that is cast to text finds only the key that is written as it would be") {
  const Source source =
      model_of_lines("int64[4] shop", {"int64[2] column = {4, 1}", R"(string three = {"3"})"}, R"(
      _text = Cast <to = 8> (shop)
      _rows = Reshape(_text, column)
      value = ai.onnx.ml.LabelEncoder <keys_strings = ["3", "-17", "007", "x", "5.0"], values_floats = [1.0, 2.0, 3.0, 4.0, 5.0], default_float = 0.5> (_rows)
      hot = ai.onnx.ml.OneHotEncoder <cats_strings = ["+5", "3", "7"]> (_text)
      same = Equal(_text, three))",
                     19);
  CHECK(against_runtime(source, {{{"shop", integers({3, -17, 7, 5})}}}, no_tolerance) == "");
  CHECK_HAS(refusal(model(
                "(int64[1] a, string[1] b) => (y) { t = Cast <to = 8> (a) y = Equal(t, b) }", 19)),
            "can only be looked up");
}

TEST_CASE("A text output that repeats an input is left out, unless it is asked for") {
  const Source source = model(
      "(string[1] brand, float[1] x) => (again, y) { again = Identity(brand) y = Sigmoid(x) }");
  const expr::Program program = convert(source).program;
  CHECK(program.outputs.size() == 1);
  CHECK(program.inputs.size() == 1);
  CHECK_HAS(remarks(source), "the output 'again' is left out");
  Options options;
  options.outputs = {"again"};
  CHECK_HAS(refusal(source, options), "is text");
}

TEST_CASE("A batch size of 0 is open") {
  CHECK(against(model("(float[0,2] x) => (float[0,2] y) { y = Neg(x) }"),
                {{"x", floats({1, 2}, {1, -2})}}, {{"y", floats({1, 2}, {-1, 2})}}) == "");
}

TEST_CASE("What only a newer opset may allow is not called invalid") {
  const char* shift = R"((int32[1] a) => (y) { y = BitShift <direction = "RIGHT"> (a, a) })";
  CHECK_HAS(refusal(model(shift, 18)), "4: ");
  CHECK_HAS(refusal(model(shift, 99)),
            "3: m: 'y' (BitShift, opset 99): opset 99 is newer than those known");
}

TEST_CASE("The default score rises with the positive class, and says which that is") {
  const auto scores_as = [](const Source& source, double expected) {
    expr::Program program = convert(source).program;
    program.outputs = {{"score", "float", program.score_function, {}}};
    return faults_in_evaluator(
        program, {{"", {{"x", floats({1, 1}, {2})}}, {{"score", floats({}, {expected})}}}},
        no_tolerance);
  };
  // In each of these, the second label wins where x is positive.
  const auto linear = [](const char* labels) {
    return model(fmt::format(
        R"((float[1,1] x) => (label, p) {{ label, p = ai.onnx.ml.LinearClassifier <{}, coefficients = [-1.0, 1.0], intercepts = [0.0, 0.0]> (x) }})",
        labels));
  };
  const Source svm = model(R"((float[1,1] x) => (label, p) {
      label, scores = ai.onnx.ml.SVMClassifier <classlabels_ints = [0, 1], coefficients = [0.5, -0.5], kernel_params = [1.0, 0.0, 3.0],
          kernel_type = "LINEAR", rho = [0.0], support_vectors = [-1.0, 1.0], vectors_per_class = [1, 1]> (x)
      p = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (scores) })");
  CHECK(scores_as(svm, 2) == "");
  CHECK_HAS(remarks(svm), "the score is p[index=0], which rises with the class '1'");
  CHECK(scores_as(linear("classlabels_ints = [-1, 1]"), 2) == "");
  CHECK(scores_as(linear("classlabels_ints = [1, 0]"), -2) == "");
  CHECK(scores_as(linear(R"(classlabels_strings = ["Yes", "no"])"), -2) == "");
  const Source unclear = linear(R"(classlabels_strings = ["click", "skip"])");
  CHECK_HAS(refusal(unclear), "--score 'p[index=0]' for 'click'");
  Options unranked;
  unranked.phase = Phase::none;
  CHECK(convert(unclear, unranked).program.score_function == "");
}

TEST_CASE("Recurrent layers of 100 steps deploy") {
  for (const auto& [layer, gates] :
       {std::pair("GRU <hidden_size = 2>", 3), std::pair("LSTM <hidden_size = 2>", 4)}) {
    const Source source =
        model_of_lines("float[100,1,2] x, int32[1] length",
                       {weights("w", {1, 2L * gates, 2}), weights("r", {1, 2L * gates, 2}, 2),
                        weights("b", {1, 4L * gates}, 3)},
                       fmt::format("_all, _h = {}(x, w, r, b{})\ny = Identity(_h)", layer,
                                   gates == 4 ? ", length" : ""));
    const expr::Program program = convert(source).program;
    const Arrays row = {{"x", some_floats({100, 1, 2})},
                        {"length", array(DType::int32, {1}, {97})}};
    CHECK(faults(program, runtime_rows(source, program, {row}),
                 {.relative = 1e-4, .absolute = 1e-5}) == "");
  }
}

}  // namespace onnx2expr::test

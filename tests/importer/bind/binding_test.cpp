#include <cmath>

#include "importer/package/package.h"
#include "tests/support/models.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {
namespace {

Options bound(const std::string& source, const std::string& feature = "",
              const std::string& type = "") {
  Options options;
  options.bindings["x"] = source;
  if (!feature.empty()) options.types[feature] = type;
  return options;
}

/// The score in the project's evaluator, which Vespa's container must give too.
double score_of(const expr::Program& program, const expr::Values& features) {
  const TemporaryFolder package;
  write_application(package, program);
  write_package(program, {package.path(), "doc"});
  const Verdict verdict =
      ask_vespa({package.path(), program.name, {program.score_function}, {features}});
  REQUIRE(verdict.error == "");
  const expr::Tensor ours =
      expr::Evaluator(as_deployed(program, verdict)).run(features).at(program.score_function);
  CHECK(verdict.rows[0].at(program.score_function).to_string() == ours.to_string());
  return ours.cells[0];
}

}  // namespace

TEST_CASE("A field may have other cells, other dimension names and no batch axis") {
  const Source source = model(
      fmt::format("(float[1,2,8] x) => (y) <{}> {{ y = MatMul(x, w) }}", weights("w", {8, 3})));
  for (const char* type : {"tensor<bfloat16>(a[2],x[8])", "tensor<int8>(a[2],b[1],x[8])",
                           "tensor(d1[2],d7[8])", "tensor<float>(t{},x[8])"}) {
    CAPTURE(type);
    CHECK(against_runtime(source, {{{"x", some_floats({1, 2, 8})}}}, float_tolerance,
                          bound("attribute(e)", "attribute(e)", type)) == "");
  }
  CHECK(against_runtime(
            source, {{{"x", some_floats({1, 2, 8})}}}, float_tolerance,
            bound("unpack_bits(attribute(e))", "attribute(e)", "tensor<int8>(t{},x[1])")) == "");
  const std::string mismatch =
      refusal(source, bound("attribute(e)", "attribute(e)", "tensor<float>(x[16])"));
  CHECK_HAS(mismatch,
            "2: m: the input 'x': attribute(e) is tensor<float>(x[16]), but the input is float of "
            "shape [1,2,8], or tensor<float>(d0[1],d1[2],d2[8])");
}

TEST_CASE("Missing rows are zeros that a mask can tell, and extra rows are NaN unless they are cut",
          "[java]") {
  const Source source = model(
      "(float[1,3,2] x, int64[1,3] mask) => (y) { s = ReduceSum <keepdims = 0> (x) n = ReduceSum "
      "<keepdims = 0> (mask) f = Cast <to = 1> (n) y = Div(s, f) }");
  Options options = bound("attribute(e)", "attribute(e)", "tensor<float>(t{},x[2])");
  options.bindings["mask"] = "present(attribute(e))";
  const auto rows = [](const std::vector<expr::Names>& labels) {
    std::vector<double> cells;
    while (cells.size() < 2 * labels.size()) cells.push_back(static_cast<double>(cells.size() + 1));
    return expr::Values{
        {"attribute(e)", {{expr::CellType::float32, {{"t"}, {"x", 2}}}, cells, labels}}};
  };
  CHECK(score_of(convert(source, options).program, rows({{"0"}, {"2"}})) == 5);
  CHECK(score_of(convert(source, options).program, rows({{"0"}, {"3"}})) == -1e50);
  options.cut_rows = true;
  CHECK(score_of(convert(source, options).program, rows({{"0"}, {"3"}})) == 3);
}

TEST_CASE("A row of features has the right count, and reads the same however its file was saved") {
  const Source source = model("(float[1,3] x) => (y) { y = ReduceSum(x) }");
  CHECK_HAS(refusal(source, bound("[query(a), bm25(title)]")),
            "it has 3 cells, but 2 features are bound to it");
  const TemporaryFolder folder;
  const fs::path file =
      folder.write("features.txt",
                   "\xef\xbb\xbf# ranking\r\nbm25(title)  \r\n\r\n attribute(price, 2), # "
                   "second\rfieldMatch(title).completeness");
  CHECK(expressions(source, bound("@" + file.string())) ==
        expressions(source,
                    bound("[bm25(title), attribute(price,2), fieldMatch(title).completeness]")));
  CHECK_HAS(refusal(source, bound("@" + folder.write("bad.txt", "a\nb c\n").string())),
            "bad.txt: line 2: 'b c' is not a rank feature");
}

TEST_CASE("No binding or name can break out of its place") {
  const Source source = model("(float x) => (y) { y = Neg(x) }");
  for (const char* text : {"query(a) } }", "query(\"}\")", "query(a#)", "a\n}", "query(a", "",
                           "[a,]", "1 + query(\"}\")", "tensor(a[4],a[9])", "rankingExpression(a)",
                           "tensor(k{}):{a:1}{k:\"}\"}"}) {
    CAPTURE(text);
    CHECK(refusal(source, bound(text)).starts_with("2: "));
  }
  Options options;
  options.name = "../x";
  CHECK(refusal(source, options).starts_with("2: "));
  options.name.clear();
  options.inherits = {"a {"};
  CHECK(refusal(source, options).starts_with("2: "));
}

TEST_CASE("A string in a request arrives as the hash that the expressions compare", "[java]") {
  const Source source = model(
      R"((string[1] x) => (y) { y = ai.onnx.ml.LabelEncoder <keys_strings = ["Malmö"], values_floats = [7.0]> (x) })");
  const expr::Program program = convert(source).program;
  const TemporaryFolder package;
  write_application(package, program);
  write_package(program, {package.path(), "doc"});
  const Verdict verdict = ask_vespa(
      {.root = package.path(), .profile = "m", .query = "?ranking=m&input.query(x)=Malm%C3%B6"});
  REQUIRE(verdict.error == "");
  CHECK(verdict.query_properties.at("x") == "Malmö");
  CHECK(against_runtime(source, {{{"x", Array({1}, {"Malmö"})}}}, no_tolerance,
                        bound("attribute(city)")) == "");
}

TEST_CASE("The score is the obvious cell, or the one that is picked", "[java]") {
  const auto classifier = [](const char* labels, const char* coefficients) {
    return model(
        fmt::format("(float[1,1] x) => (label, p) {{ label, p = ai.onnx.ml.LinearClassifier <{}, "
                    "coefficients = {}> (x) }}",
                    labels, coefficients));
  };
  const expr::Values one = {{"query(x)", expr::evaluate("tensor<float>(d0[1],d1[1]):[[1]]")}};
  CHECK(score_of(convert(classifier("classlabels_ints = [0, 1]", "[3.0, 4.0]")).program, one) == 4);

  const Source three = classifier("classlabels_ints = [1, 2, 30]", "[3.0, 4.0, 5.0]");
  const Conversion unranked = convert(three);
  CHECK(unranked.program.phase == Phase::none);
  CHECK_HAS(unranked.remarks[0].message, "no output is the obvious score");
  Options options;
  for (const auto& [score, value] : {std::pair("p[30]", 5),
                                     {"p[0]", 3},
                                     {"p[0,1]", 4},
                                     {"p[label=2]", 4},
                                     {"p[index=2]", 5},
                                     {"label", 30}}) {
    options.score = score;
    CHECK(score_of(convert(three, options).program, one) == value);
  }
  CHECK_HAS(convert(three, options).remarks[0].message, "every document ties");
  for (const auto& [score, message] : {std::pair("p[2]", "both a label and the index"),
                                       {"p[9]", "its labels are 1, 2, 30"},
                                       {"p", "pick one cell"},
                                       {"q", "the outputs are 'label', 'p'"}}) {
    options.score = score;
    CHECK_HAS(refusal(three, options), message);
  }
}

}  // namespace onnx2expr::test

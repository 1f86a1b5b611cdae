#include "importer/onnx/runtime_copy.h"
#include "importer/rows/features.h"
#include "importer/verify/runtime.h"
#include "tests/random/open_rows.h"
#include "tests/support/fields.h"

namespace onnx2expr::test {

TEST_CASE("A model may compute with its number of rows") {
  const auto evaluated = [](const char* file, const char* rows, const char* more = "") {
    const Finished result =
        shell(fmt::format("onnx2expr eval {} --input 'rows={}' --bind 'x=attribute(rows)' --type "
                          "'attribute(rows)=tensor<float>(r{{}},x[2])' {}",
                          file, rows, more),
              testdata / "ranking/open_rows");
    return result.out + result.err;
  };
  const char* two = R"({"a":[1,2],"b":[3,4]})";
  CHECK_HAS(evaluated("torch_empty.onnx", "{}"), "[-5]");
  CHECK_HAS(evaluated("numel.onnxtxt", "{}"), "[-5]");
  CHECK_HAS(evaluated("numel.onnxtxt", two), "[10]");
  CHECK_HAS(evaluated("short.onnxtxt", two), "[-5]");
  CHECK_HAS(evaluated("parity.onnxtxt", two), "[0]");
  CHECK_HAS(evaluated("width577.onnxtxt", two, "--input \"q=[$(seq -s, 577)]\""), "[166763]");
}

TEST_CASE("Random models agree with ONNX Runtime on any number of rows", "[random]") {
  const unsigned first = std::stoul(setting("RANDOM_FIRST", "0"));
  const unsigned count = std::stoul(setting("RANDOM_ROWS_MODELS", is_sanitized ? "30" : "200"));
  Options options;
  options.bindings["x"] = "attribute(rows)";
  options.types["attribute(rows)"] = "tensor<float>(r{},x[3])";
  unsigned without_rows = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    const RandomRowsModel random(seed);
    CAPTURE(seed, random.graph);
    const Source source = model(random.graph);
    if (const std::string refused = refusal(source, options); refused != "converted") {
      CAPTURE(refused);
      CHECK((random.may_be_refused && has(refused, "--dim")));
      continue;
    }
    const expr::Program program = convert(source, options).program;
    const expr::Evaluator evaluator(program);
    const importer::Runtime runtime(importer::serialize_with_outputs(*source.bytes, {}));
    for (const std::int64_t rows : {0, 1, 2, 3, 23}) {
      Arrays inputs = {{"x", some_floats({1, rows, 3}, seed)},
                       {"q", some_floats({1, 1, 3}, seed + 1)}};
      double expected = 0;
      try {
        expected = as_ranked(runtime.run(inputs).at("y").at(0).number());
      } catch (const Error&) {
        CHECK(rows == 0);
        continue;
      }
      without_rows += rows == 0 ? 1 : 0;
      const double ours =
          evaluator.run(importer::to_features(program, inputs)).at(program.score_function).cells[0];
      CAPTURE(rows, ours, expected);
      CHECK(std::fabs(ours - expected) <= 1e-3 * (1 + std::fabs(expected)));
    }
  }
  CHECK(without_rows > count / 2);
}

}  // namespace onnx2expr::test

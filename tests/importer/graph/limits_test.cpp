#include "expr/base/files.h"
#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("A small model that asks for too much is refused with the limit") {
  const std::vector<fs::path> files = sorted_entries(testdata / "excessive");
  REQUIRE(!files.empty());
  for (const fs::path& file : files) {
    // Its first line is a comment with what the refusal must say.
    const std::string text = read_file(file);
    const std::string message = refusal(file);
    CHECK_HAS(message, text.substr(2, text.find('\n') - 2));
    CHECK(message.starts_with("4: " + file.string()));
    CHECK(occurrences(message, "past the limit") <= 1);
  }
}

TEST_CASE("Each limit can be lowered, and raised as far as an integer goes") {
  const Source source =
      model(R"((float[2] x) => (y) <int64 trips = {400}, int64 one = {1}, bool go = {1}> {
    r = Range(one, trips, one) s = ReduceSum(r) f = Cast <to = 1> (s) p = Pad(x, pads)
    pads = Constant <value_ints = [1, 1]> ()
    y = Loop(trips, go, p) <body = b (i, c, v) => (c, w) { w = Add(v, f) }> })");
  CHECK(refusal(source) == "converted");
  Options generous;
  for (const auto& [limit, name] : {std::pair(&Limits::file_size, "file-size"),
                                    {&Limits::tensor_cells, "tensor-cells"},
                                    {&Limits::folded_cells, "folded-cells"},
                                    {&Limits::nodes, "nodes"},
                                    {&Limits::nesting, "nesting"},
                                    {&Limits::output_size, "output-size"}}) {
    Options options;
    options.limits.*limit = 0;
    CHECK_HAS(refusal(source, options), fmt::format("raise it with --limit {}=N", name));
    generous.limits.*limit = std::numeric_limits<std::int64_t>::max();
  }
  CHECK_HAS(refusal(source, generous), "2: m: --limit nesting must be at most 256");
  generous.limits.nesting = 256;
  CHECK(refusal(source, generous) == "converted");
}

TEST_CASE("Functions may nest as deep as the limit can be raised") {
  std::string text = "(float x) => (y) { y = local.F1(x) }";
  for (int i = 1; i <= 256; ++i) {
    text += fmt::format(R"( <domain: "local"> F{} (a) => (b) {{ b = {}(a) }})", i,
                        i < 256 ? fmt::format("local.F{}", i + 1) : "Neg");
  }
  CHECK_HAS(refusal(model(text)), "--limit nesting");
  Options options;
  options.limits.nesting = 256;
  CHECK(refusal(model(text), options) == "converted");
}

}  // namespace onnx2expr::test

// The feed filter. Whatever the input, all that is more than a separator must come out again.

#include <algorithm>
#include <sstream>

#include "expr/application/application.h"
#include "importer/feed/feed.h"
#include "tests/fuzz/exercise.h"

using namespace onnx2expr;

namespace {

constexpr std::string_view schema = R"(schema doc { document doc {
  field v type tensor<bfloat16>(x[2]) { indexing: attribute }
  field rows type tensor<float>(r{},x[2]) { indexing: attribute }
  field n type int { indexing: attribute }
  field list type array<float> { indexing: attribute }
  field tags type weightedset<string> { indexing: attribute }
  field word type string { indexing: attribute }
  }
  rank-profile mine { function known() { expression: attribute(word) == "a" } } })";

constexpr std::string_view model = R"(<ir_version: 8, opset_import: ["": 18]>
  g (float[2] v, float[2,2] rows, float[4] row) => (y) <int64[1] times = {30}, int64[1] flat = {4}> {
    r = Reshape(rows, flat) x = Concat <axis = 0> (v, r, row)
    t = Tile(x, times) s = Sin(t) y = ReduceSum(s) })";

expr::Program precomputing_program() {
  expr::Sources sources;
  sources.put("schemas/doc.sd", std::string(schema));
  Options options;
  options.schema = Schema{"doc", std::make_shared<expr::Application>(sources)};
  options.bindings = {
      {"v", "attribute(v)"},
      {"rows", "attribute(rows)"},
      {"row", "[attribute(n), attribute(list,1), attribute(tags,a).weight, known]"}};
  options.precompute = true;
  expr::Program program = convert(Source::from_bytes(std::string(model)), options).program;
  if (!program.precomputation) throw std::logic_error("the model stores nothing");
  return program;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const expr::Program program = precomputing_program();
  const std::string_view text = fuzz::as_text(data, size);
  std::istringstream in{std::string(text)};
  std::ostringstream out;
  feed({&program, 1}, in, out, {.threads = 1});
  if (text.find("precomputed") != std::string_view::npos) return 0;  // That value is replaced.
  constexpr std::string_view separators = " \t\r\n,[]\xEF\xBB\xBF";
  std::size_t position = 0;
  for (const char c : text) {
    if (separators.find(c) != std::string_view::npos) continue;
    position = out.view().find(c, position);
    if (position++ == std::string_view::npos) throw std::logic_error("the filter lost text");
  }
  return 0;
}

// What connects a model to an application. An input is a line for each of: the bindings of the
// inputs x, ids and word, the type of attribute(a), the score, and the value of the input k. The
// rest is a schema, and the whole is also read as a list of features.

#include "expr/application/application.h"
#include "expr/base/error.h"
#include "expr/base/files.h"
#include "importer/request/binding_syntax.h"
#include "tests/fuzz/exercise.h"

using namespace onnx2expr;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Source source = Source::from_bytes(R"(
    <ir_version: 10, opset_import: ["": 19]>
    g (float[batch,2,8] x, int64[batch,2] ids, string word, float16[n] k) => (y, same)
      <string known = {"known"}> {
      sums = ReduceSum(x) f = Cast <to = 1> (ids) g = Cast <to = 1> (k)
      y = Sum(sums, f, g) same = Equal(word, known) })");
  std::string_view text = fuzz::as_text(data, size);
  try {
    importer::parse_feature_lines(text);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }

  Options options = fuzz::frugal_options();
  const auto read = [&](std::map<std::string, std::string>& pairs, const char* key) {
    const std::string_view line = take_line(text);
    const bool may_name_a_file = line.find('@') != std::string_view::npos || line.ends_with(".pb");
    if (!line.empty() && !may_name_a_file) pairs[key] = line;
  };
  for (const char* input : {"x", "ids", "word"}) read(options.bindings, input);
  read(options.types, "attribute(a)");
  options.score = take_line(text);
  read(options.constants, "k");
  if (!text.empty()) {
    expr::Sources sources;
    sources.put("schemas/doc.sd", std::string(text));
    options.schema = Schema{"doc", std::make_shared<const expr::Application>(sources)};
  }
  options.cut_rows = size % 2 == 0;
  Conversion conversion;
  try {
    conversion = convert(source, options);
  } catch (const Error&) {
    return 0;
  }
  fuzz::exercise(conversion.program);
  return 0;
}

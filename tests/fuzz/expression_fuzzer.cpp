// The parser and the evaluator. An input is an expression, which may read the values below.

#include "expr/base/error.h"
#include "expr/emit/wrap.h"
#include "expr/eval/evaluator.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/portability.h"
#include "expr/syntax/scanner.h"
#include "expr/syntax/written.h"
#include "tests/fuzz/exercise.h"

using namespace onnx2expr;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const expr::Values values = {
      {"s", expr::Tensor::scalar(2)},
      {"x", expr::evaluate("tensor<float>(d0[3]):[1, -2, 3]")},
      {"query(q)", expr::evaluate("tensor<int8>(d0[3],d1[2]):[[1, 2], [3, 4], [5, 6]]")},
      {"m", {expr::parse_type("tensor(k{},d0[3])"), {1, 2, 3, 4, 5, 6}, {{"0"}, {"2"}}}},
      {"none", {expr::parse_type("tensor(j{},k{})"), {}}}};
  const std::string_view text = fuzz::as_text(data, size);
  try {
    expr::parse_written(text);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  try {
    expr::Graph graph;
    const expr::Parsed parsed = expr::parse(graph, text, [](const std::string& name) {
      return values.contains(name) ? &values.at(name).type : nullptr;
    });
    expr::PortabilityChecker(graph).check("f", parsed.root);
    expr::wrap_expression(text, 4);
    if (!fuzz::is_cheap(graph)) return 0;
    const expr::Tensor result = expr::evaluate(text, values);
    if (result.type != graph.type(parsed.root)) throw std::logic_error(result.to_string());
    result.to_string();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

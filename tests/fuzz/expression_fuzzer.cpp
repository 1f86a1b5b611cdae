// The parser and the evaluator. An input is an expression, which may read the values below.

#include "expr/base/error.h"
#include "expr/emit/wrap.h"
#include "expr/eval/evaluator.h"
#include "expr/syntax/parsed_program.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/portability.h"
#include "expr/syntax/scanner.h"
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
    expr::Program program;
    expr::Graph graph;
    expr::TypedNames names(graph);
    for (const auto& [name, value] : values) {
      names.add(name, value.type);
      program.features.push_back({expr::as_feature(name).value(), value.type});
    }
    names.read(text, expr::Engine::deployment);
    const expr::Id root = names.read(text, expr::Engine::backend);
    program.functions.push_back({"f", graph.type(root), std::string(text)});
    expr::portability_hazards(program);
    expr::wrap_expression(text, 4);
    if (!fuzz::is_cheap(graph)) return 0;
    const expr::Tensor result = expr::evaluate(text, values);
    if (result.type != graph.type(root)) throw std::logic_error(result.to_string());
    result.to_string();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

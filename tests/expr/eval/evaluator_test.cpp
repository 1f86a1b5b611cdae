#include <cmath>
#include <fstream>

#include <nlohmann/json.hpp>

#include "expr/base/error.h"
#include "expr/syntax/portability.h"
#include "expr/syntax/scanner.h"
#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

using nlohmann::json;

/// A program of one function over the given features.
expr::Program program_of(const std::string& expression, const expr::Values& features) {
  expr::Program program;
  for (const auto& [name, value] : features) program.features.push_back({{name}, value.type});
  program.functions.push_back({"tested", expr::evaluate(expression, features).type, expression});
  return program;
}

std::string hazards_of(const std::string& expression) {
  const expr::Values features = {{"t", expr::evaluate("tensor(d0[2],d1[1]):[[1],[2]]")},
                                 {"s", expr::Tensor::scalar(1)}};
  return fmt::format("{}",
                     fmt::join(expr::portability_hazards(program_of(expression, features)), "\n"));
}

}  // namespace

TEST_CASE("The evaluator gives the results and the rejections of Vespa's backend") {
  std::ifstream vectors(testdata / "vectors.jsonl");
  int compared = 0;
  for (std::string line; std::getline(vectors, line);) {
    const json vector = json::parse(line);
    const std::string expression = vector["expression"];
    if (has(expression, "cell_order")) continue;  // Never emitted, since it breaks ties at random.
    CAPTURE(expression);
    ++compared;
    expr::Values inputs;
    for (const auto& [name, value] : vector["inputs"].items()) {
      inputs[name] = expr::evaluate(value.is_string() ? value.get<std::string>() : value.dump());
    }
    if (vector["backend"] == "rejected") {
      CHECK_THROWS_AS(expr::evaluate(expression, inputs), Error);
      continue;
    }
    const expr::Tensor result = expr::evaluate(expression, inputs);
    CHECK(result.type == expr::parse_type(vector["backend"]["type"].get<std::string>()));
    REQUIRE(result.cells.size() == vector["backend"]["cells"].size());
    for (std::size_t i = 0; i < result.cells.size(); ++i) {
      const json& cell = vector["backend"]["cells"][i];
      const double expected =
          cell.is_string() ? std::stod(cell.get<std::string>()) : cell.get<double>();
      const double actual = result.cells[i];
      CAPTURE(i, actual, expected);
      CHECK((actual == expected || (std::isnan(actual) && std::isnan(expected)) ||
             std::fabs(actual - expected) <= 1e-5 * (1 + std::fabs(expected))));
    }
  }
  CHECK(compared == 636);
}

TEST_CASE("What the two engines read differently is found") {
  for (const char* expression :
       {"s - 1 - 2",
        "s * 3 % 2",
        "t * 0",
        "2 * t",
        "2 < t",
        "pow(2, t)",
        "1 < s",
        "t ^ 2",
        "s ~= 1",
        "s && s",
        "if(s < 1, 2, 3)",
        "if(s < 1, 2, 3) + if(s < 2, 2, 3)",
        "if(s < 1, 2, 3) * s",
        "(2 * (s in [1, 2]))",
        "(if(s in [1], 2, 3) + 0)",
        "-(-s)",
        "(t{d0:0}){d1:0}",
        "exp(1000) * 2",
        "(if(t, 1, 2) + 0)",
        "s == \"se\"",
        "t{d0:(t{d0:(t{d0:0,d1:0}),d1:0})}",
        "exp(exp(exp(exp(exp(exp(exp(exp(exp(exp(exp(exp(exp(t)))))))))))))"}) {
    CAPTURE(expression);
    CHECK(!hazards_of(expression).empty());
  }
  for (const char* expression : {"(s - 1) - 2", "map(t, f(a)(a * 0))", "t * 2",
                                 "(if(s < 1, 2, 3) + if(s < 2, 2, 3) + if(s < 3, 2, 3))"}) {
    CHECK(hazards_of(expression).empty());
  }
}

TEST_CASE("A name that is not defined, or that only Java knows, is an error") {
  CHECK_THROWS_AS(expr::evaluate("missing + 1"), Error);
  CHECK_THROWS_AS(expr::evaluate("abs(1)"), Error);
  CHECK_THROWS_AS(expr::evaluate(std::string(100'000, '(')), Error);
}

TEST_CASE("Strings hash as in Vespa") {
  CHECK(expr::hash_of("se") == 2.4327820858192043e+70);
  CHECK(expr::hash_of("Malmö") == -1.6158250598111242e-39);
}

TEST_CASE("The check of conversions notices a wrong cell, a wrong shape and a container fault") {
  const Source relu = model("(float[2] x) => (y) { y = Relu(x) }");
  const Arrays inputs = {{"x", floats({-1, 2})}};
  CHECK(against(relu, inputs, {{"y", floats({0, 2})}}) == "");
  CHECK_HAS(against(relu, inputs, {{"y", floats({0, 2.001})}}), "cell 1 is 2");
  CHECK_HAS(against(relu, inputs, {{"y", floats({1, 2}, {0, 2})}}), "shape");

  if (!deploys()) return;
  expr::Program program = convert(relu).program;
  program.functions.back().expression = "map(m_x, f(a)(max(0, a)))";
  CHECK_HAS(
      faults(program, {{"", {{"x", floats({nan, 2})}}, {{"y", floats({0, 2})}}}}, no_tolerance),
      "the container");
}

}  // namespace onnx2expr::test

#include "importer/report/reports.h"
#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("inspect mentions what ONNX leaves open, for the models that it touches") {
  const auto caveats = [](const char* nodes) {
    const Inspection inspection = inspect(model(fmt::format(
        "(float[3] x, int32[3] small, int64[3] wide) => (y) <int32[1] first = {{0}}> {{ {} }}",
        nodes)));
    REQUIRE(inspection.conversion);
    return fmt::format("{}", fmt::join(inspection.caveats, "\n"));
  };
  CHECK_HAS(caveats("y = Div(small, small)"), "divided by zero");
  for (const char* nodes : {"y = ReduceMax(x)", "y = ArgMin(x)"})
    CHECK_HAS(caveats(nodes), "may skip NaN");
  for (const char* nodes : {"y = Gather(x, first)", "y = Gather(x, wide)", "y = Mul(small, small)",
                            "y = ReduceMax(small)", "y = Max(x, x)", "y = Softmax(x)",
                            "dead = Gather(x, wide) y = Neg(x)"}) {
    CAPTURE(nodes);
    CHECK(caveats(nodes) == "");
  }
}

}  // namespace onnx2expr::test

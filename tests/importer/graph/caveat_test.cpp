#include "importer/report/inspect.h"
#include "tests/support/models.h"

namespace onnx2expr::test {

TEST_CASE("inspect mentions what Vespa cannot reproduce, for the models that it touches") {
  const auto caveats = [](const char* nodes) {
    const Inspection inspection = inspect(model(fmt::format(
        "(float[3] x, int32[3] small, int64[3] wide) => (y) <int32[1] first = {{0}}> {{ {} }}",
        nodes)));
    REQUIRE(inspection.conversion);
    return fmt::format("{}", fmt::join(inspection.caveats, "\n"));
  };
  for (const char* nodes : {"y = Gather(x, small)", "y = ScatterElements(x, small, x)",
                            "i = ArgMax(small) y = Gather(x, i)"})
    CHECK_HAS(caveats(nodes), "An index that is out of range");
  for (const char* nodes :
       {"y = Identity(wide)", "i = Cast <to = 7> (x) y = Mul(i, i)", "y = Cast <to = 13> (small)",
        "y = MatMul(small, small)", "y = ReduceProd(small)"})
    CHECK_HAS(caveats(nodes), "exact only up to 2^53");
  for (const char* nodes : {"y = ReduceMax(x)", "y = ArgMin(x)"})
    CHECK_HAS(caveats(nodes), "may skip NaN");
  for (const char* nodes :
       {"y = Gather(x, first)", "y = Mul(small, small)", "y = ReduceMax(small)", "y = Max(x, x)",
        "y = Softmax(x)", "dead = Gather(x, wide) y = Neg(x)"}) {
    CAPTURE(nodes);
    CHECK(caveats(nodes) == "");
  }
}

}  // namespace onnx2expr::test

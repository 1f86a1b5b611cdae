#include <set>

#include "importer/report/reports.h"
#include "tests/random/ranker.h"
#include "tests/support/models.h"
#include "tests/support/ranking.h"

namespace onnx2expr::test {

TEST_CASE("Random ranking architectures keep their results, also those that are not finite",
          "[random]") {
  constexpr Tolerance close{.relative = 1e-4, .absolute = 1e-4};
  constexpr unsigned deployed_every = 5;

  const unsigned first = std::stoul(setting("RANDOM_FIRST", "0"));
  const unsigned count = std::stoul(setting("RANDOM_RANKERS", "120"));
  std::set<std::string> fired;
  for (unsigned seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    auto [text, options, inputs] = random_ranker(seed);
    const Source source = Source::from_bytes(text);
    const bool is_deployed = seed % deployed_every == 0;
    if (is_deployed) options.phase = Phase::none;
    const Inspection inspection = inspect(source, options);
    REQUIRE(inspection.conversion);
    for (const expr::RuleSaving& saving : inspection.savings) fired.insert(saving.rule);
    const expr::Program& program = inspection.conversion->program;
    const std::vector<Row> rows = runtime_rows(source, program, inputs);
    CHECK((is_deployed ? faults(program, rows, close)
                       : faults_in_evaluator(program, rows, close)) == "");
    for (const Row& row : has_real_backend() ? rows : std::vector<Row>())
      CHECK(faults_in_backend(program, row, close) == "");
  }
  for (const char* rule :
       {"only the cells that are read", "extreme before rising functions",
        "products in the fastest order", "layer split by side", "layers premultiplied into a table",
        "layers of one input as one", "look-ups in a small table as a product",
        "fastest orientation of a product", "GELU as vector arithmetic", "exp as vector arithmetic",
        "exp as vector arithmetic in double", "bias of a ReLU in the next layer"}) {
    CAPTURE(rule);
    CHECK(fired.contains(rule));
  }
}

}  // namespace onnx2expr::test

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "importer/package/package.h"
#include "tests/support/corpus.h"
#include "tests/support/vespa.h"

namespace onnx2expr::test {

TEST_CASE("Exported models match on all their rows", "[corpus]") {
  const std::string name = GENERATE(from_range(CorpusModel::names()));
  CAPTURE(name);
  CorpusModel model(name);
  const std::vector<Row> rows = model.rows();
  REQUIRE(rows.size() >= 32);

  {
    INFO("as a package, with its constants in files");
    const expr::Program program = convert(model.file, model.options).program;
    const TemporaryFolder package;
    write_application(package, program);
    write_package(program, {package.path(), "doc"});
    CHECK(faults(program, rows, model.tolerance, package.path()) == "");
  }
  {
    INFO("as one profile, not optimised");
    model.options.optimize = false;
    CHECK(faults(convert(model.file, model.options).program, rows, model.tolerance) == "");
  }
}

}  // namespace onnx2expr::test

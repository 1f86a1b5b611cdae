// Random applications with onnx(), scored by Vespa's container before and after a migration.

#include "expr/base/files.h"
#include "tests/random/onnx_application.h"
#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

std::vector<double> scores_of(const App& app, const std::vector<std::string>& profiles) {
  static const expr::Values features =
      values({{"attribute(price)", "1.5"},
              {"attribute(row)", "tensor<float>(d0[1],d1[2]):[[3, 0.25]]"},
              {"attribute(list)", "tensor<bfloat16>(y[3]):[1, -2, 4]"},
              {"query(list)", "tensor<float>(x[3]):[0.5, 3, -1]"}});
  std::vector<double> scores;
  for (const std::string& profile : profiles) {
    CAPTURE(profile);
    scores.push_back(app.score(profile, features, "firstphase"));
  }
  return scores;
}

void check_migration(const OnnxApplication& generated) {
  const App app("schema doc { document doc {} }");
  for (const auto& [path, text] : generated.files) app.write(path, text);
  app.write(generated.model_path, model_bytes(generated.graph));
  const std::vector<double> before = scores_of(app, generated.profiles);

  const std::string untouched = app.listing();
  const Finished preview = app.run("cp -rL app copy && cd copy && onnx2expr migrate . --dry-run");
  const Finished migrated = app.run("onnx2expr migrate app");
  INFO(migrated.out << migrated.err);
  REQUIRE(migrated.status == 0);
  REQUIRE(has(migrated.out, "migrate: "));
  // All numbers are small multiples of 1/4, so no order of sums changes a digit.
  CHECK(scores_of(app, generated.profiles) == before);
  CHECK(app.run("grep -rhI 'onnx[-(M]' app/schemas | grep -v '#'").out == "");
  for (const auto& [path, text] : generated.files) {
    const std::string now = app.read(path);
    CHECK(occurrences(now, "# Was: onnx(") == occurrences(text, "# Was: onnx("));
    CHECK(occurrences(now, "\r\n") == (has(text, "\r") ? occurrences(now, "\n") : 0));
  }

  app.write_beside("diff", preview.out);
  CHECK(app.run("cd copy && patch -sp1 --binary <../diff && diff -r . ../app").out ==
        "Only in .: onnx2expr.toml\n");
  const std::string after = app.listing();
  CHECK(after != untouched);
  CHECK(app.run("onnx2expr migrate app && onnx2expr build --check").status == 0);
  CHECK(app.listing() == after);
}

}  // namespace

TEST_CASE("A random application serves the same scores after a migration", "[migrations]") {
  const auto first = static_cast<unsigned>(std::stoul(setting("RANDOM_FIRST", "0")));
  const auto count =
      static_cast<unsigned>(std::stoul(setting("RANDOM_MIGRATIONS", is_sanitized ? "5" : "60")));
  for (unsigned seed = first; seed < first + count; ++seed) {
    const OnnxApplication generated(seed);
    CAPTURE(seed, generated.graph);
    check_migration(generated);
  }
}

}  // namespace onnx2expr::test

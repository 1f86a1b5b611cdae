// Random applications with onnx(), scored by Vespa's container before and after a migration.

#include <regex>

#include "tests/random/onnx_application.h"
#include "tests/support/application.h"

namespace onnx2expr::test {
namespace {

std::string as_written(const std::string& text) { return text; }

/// The backend takes an input's dimensions in the order of their names. The container needs ONNX's.
std::string with_onnx_dimensions(const std::string& text) {
  static const std::regex first(R"(\([pxy]\[)");
  static const std::regex second(R"(,q\[)");
  return std::regex_replace(std::regex_replace(text, first, "(d0["), second, ",d1[");
}

using Spelling = std::string (*)(const std::string&);

void write(const App& app, const OnnxApplication& generated, Spelling spell) {
  for (const auto& [path, text] : generated.files) app.write(path, spell(text));
  app.write(generated.model_path, model_bytes(generated.graph));
}

std::vector<double> scores_of(const App& app, const OnnxApplication& generated, Spelling spell) {
  const expr::Values features =
      values({{"attribute(price)", "1.5"},
              {"attribute(row)", "tensor<float>(d0[1],d1[2]):[[3, 0.25]]"},
              {"attribute(list)", spell("tensor<bfloat16>(y[3]):[1, -2, 4]")},
              {"query(list)", spell("tensor<float>(x[3]):[0.5, 3, -1]")}});
  std::vector<double> scores;
  for (const std::string& profile : generated.profiles) {
    CAPTURE(profile);
    scores.push_back(app.score(profile, features, "firstphase"));
  }
  return scores;
}

void check_migration(const OnnxApplication& generated) {
  const App app("schema doc { document doc {} }");
  write(app, generated, with_onnx_dimensions);
  const std::vector<double> before = scores_of(app, generated, with_onnx_dimensions);
  write(app, generated, as_written);

  const std::string untouched = app.listing();
  const Finished preview = app.run("cp -rL app copy && cd copy && onnx2expr migrate . --dry-run");
  const Finished migrated = app.run("onnx2expr migrate app");
  INFO(migrated.out << migrated.err);
  REQUIRE(migrated.status == 0);
  REQUIRE(has(migrated.out, "migrate: "));
  // All numbers are small multiples of 1/4, so no order of sums changes a digit.
  CHECK(scores_of(app, generated, as_written) == before);
  const Finished uses_left = app.run("grep -rhI 'onnx[-(M]' app/schemas | grep -v '#'");
  CHECK(uses_left.out + uses_left.err == "");
  for (const auto& [path, text] : generated.files) {
    const std::string now = app.read(path);
    CHECK(occurrences(now, "# Was: onnx(") == occurrences(text, "# Was: onnx("));
    CHECK(occurrences(now, "\r\n") == (has(text, "\r") ? occurrences(now, "\n") : 0));
  }

  app.write_beside("diff", preview.out);
  // The two projects are in different places, which their headers say.
  CHECK(
      app.run("cd copy && patch -sp1 --binary <../diff && diff -rI 'To regenerate' . ../app").out ==
      "Only in .: onnx2expr.toml\n");
  const std::string after = app.listing();
  CHECK(after != untouched);
  CHECK(app.run("onnx2expr migrate app && onnx2expr build --check").status == 0);
  CHECK(app.listing() == after);

  const Finished removed = app.run(
      "onnx2expr remove $(onnx2expr list app | awk '$2 == \"onnx2expr\" { print $1; exit }') -o "
      "app && test ! -e onnx2expr.toml");
  INFO(removed.err);
  CHECK(removed.status == 0);
  for (const auto& [path, text] : generated.files) CHECK(app.read(path) == text);
  CHECK(app.listing() == untouched);
}

}  // namespace

TEST_CASE("A random application serves the same scores after a migration", "[migrations]") {
  const auto first = static_cast<unsigned>(std::stoul(setting("RANDOM_FIRST", "0")));
  const auto count =
      static_cast<unsigned>(std::stoul(setting("RANDOM_MIGRATIONS", is_sanitized ? "5" : "60")));
  for (unsigned seed = first; seed < first + count; ++seed) {
    const OnnxApplication generated(seed);
    CAPTURE(seed, generated.graph);
    CHECK_NOTHROW(check_migration(generated));
  }
}

}  // namespace onnx2expr::test

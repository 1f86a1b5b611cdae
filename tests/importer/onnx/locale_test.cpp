#include <clocale>
#include <cstdlib>
#include <sstream>

#include "expr/emit/writers.h"
#include "tests/support/models.h"
#include "tests/support/shell.h"

// NOLINTBEGIN(concurrency-mt-unsafe)
namespace onnx2expr::test {
namespace {

/// Makes the process write 1234.5 as 1.234,5, in both C and C++, as a program that calls us may.
class DecimalComma {
 public:
  DecimalComma() {
    // A machine need not have such a locale. This one lacks categories, at which localedef warns.
    folder_.write(
        "source",
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    folder_.write("characters", "CHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\nEND CHARMAP\n");
    shell("localedef --force -i ./source -f ./characters ./comma", folder_.path());
    ::setenv("LOCPATH", folder_.path().c_str(), 1);
    std::locale::global(std::locale(std::locale::classic(), "comma", std::locale::numeric));
    std::setlocale(LC_NUMERIC, "comma");
    ::unsetenv("LOCPATH");
  }
  DecimalComma(const DecimalComma&) = delete;
  DecimalComma& operator=(const DecimalComma&) = delete;
  ~DecimalComma() { std::locale::global(std::locale::classic()); }

 private:
  TemporaryFolder folder_;
};

std::string all_formats() {
  Options options;
  options.constants["k"] = "[0.25, 1234.5]";
  options.phase = Phase::second;
  options.rerank_count = 10'000;
  const Source source = model(R"((float[2000,2] x, float[2] k) => (y) <float[2] w = {1.5, 0.125}> {
    a = LeakyRelu <alpha = 0.75> (x) b = Mul(a, w) c = Add(b, k) y = ReduceSum(c) })");
  const expr::Program program = convert(source, options).program;
  std::ostringstream text;
  expr::write_profile(text, program);
  expr::write_model(text, program);
  expr::write_json(text, program);
  return text.str() + expr::evaluate("tensor(x[2]):[0.5, 1e3] * 2.5").to_string();
}

}  // namespace

TEST_CASE("A locale with a decimal comma changes nothing that is read or written") {
  const std::string expected = all_formats();
  CHECK_HAS(expected, "[1.5, 0.125]");
  const DecimalComma locale;
  REQUIRE(std::strtod("0,5", nullptr) == 0.5);
  REQUIRE((std::ostringstream() << 1234.5).str() == "1.234,5");
  CHECK(all_formats() == expected);
}

}  // namespace onnx2expr::test
// NOLINTEND(concurrency-mt-unsafe)

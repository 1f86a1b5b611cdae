#include <cstdlib>
#include <iostream>

#include "tests/support/models.h"
#include "tests/support/random_model.h"

namespace onnx2expr::test {
namespace {

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? fallback : std::stoull(text);
}

}  // namespace

TEST_CASE("Random models agree with ONNX Runtime: optimised, plain and folded", "[random]") {
  const std::uint64_t first = setting("RANDOM_FIRST", 0);
  const std::uint64_t count = setting("RANDOM_MODELS", 1500);
  const std::uint64_t deploy_every = setting("RANDOM_DEPLOY_EVERY", 10);
  constexpr Tolerance tolerance{.relative = 1e-3, .absolute = 1e-3};
  std::uint64_t compared = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    auto [text, row, options] = random_model(seed);
    if (row.expected.empty()) continue;
    ++compared;
    const Source source = Source::from_bytes(text);
    const auto check = [&](const Conversion& conversion) {
      return seed % deploy_every == 0 ? faults(conversion.program, {row}, tolerance)
                                      : faults_in_evaluator(conversion.program, {row}, tolerance);
    };
    std::string found;
    try {
      found = faults_in_evaluator(convert(source, options).program, {row}, tolerance);
      // The first phase allows forms that lose NaN in the container.
      options.phase = Phase::none;
      found += check(convert(source, options));
      options.optimize = false;
      if (found.empty()) found = check(convert(source, options));
      if (found.empty())
        found = faults_in_evaluator(convert_with_constants(source, row.inputs).program, {row},
                                    tolerance);
    } catch (const Error& error) {
      found = error.what();
    }
    if (!found.empty()) FAIL_CHECK("seed " << seed << ": " << found << '\n' << text);
  }
  std::cout << compared << " random models compared\n";
  CHECK(compared > count * 3 / 4);
}

}  // namespace onnx2expr::test

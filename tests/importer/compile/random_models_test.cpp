#include <cstdlib>

#include "expr/cost/estimate.h"
#include "tests/random/random_model.h"
#include "tests/support/models.h"
#include "tests/support/ranking.h"

namespace onnx2expr::test {
namespace {

constexpr Tolerance tolerance{.relative = 1e-3, .absolute = 1e-3};

struct Case {
  std::string text;
  expr::Program program;
  Row row;
};

/// The conversions that Vespa has yet to judge.
struct Batches {
  std::vector<Case> optimised;
  std::vector<Case> plain;
};

/// Deploying takes about as long for many small models as for one, so they go in one profile.
Case merged(const std::vector<Case>& cases) {
  Case all;
  all.program.name = "all";
  const auto append = [](auto& list, const auto& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  for (const auto& [text, program, row] : cases) {
    append(all.program.inputs, program.inputs);
    append(all.program.features, program.features);
    append(all.program.constants, program.constants);
    append(all.program.functions, program.functions);
    append(all.program.outputs, program.outputs);
    all.row.inputs.insert(row.inputs.begin(), row.inputs.end());
    all.row.expected.insert(row.expected.begin(), row.expected.end());
  }
  return all;
}

void deploy(const std::vector<Case>& cases) {
  if (cases.empty()) return;
  const Case all = merged(cases);
  const std::string together = faults(all.program, {all.row}, tolerance);
  if (together.empty()) return;
  FAIL_CHECK(together.substr(0, 300));
  for (const auto& [text, program, row] : cases) {
    const std::string alone = faults(program, {row}, tolerance);
    if (!alone.empty()) FAIL_CHECK(program.name << ": " << alone << '\n' << text);
  }
}

/// A `.model` file is deployed by itself, and only if Vespa can do that quickly.
std::string stateless_faults(const RandomModel& model) {
  Options options = model.options;
  options.bindings.clear();
  options.stateless = true;
  const expr::Program program = convert(Source::from_bytes(model.text), options).program;
  if (expr::estimate(program).levels > 20) return "";
  return faults_as_model_file(program, {model.row}, tolerance);
}

/// Checks a model in the project's evaluator, and adds the conversions that Vespa is to judge.
std::string check(const RandomModel& model, Batches& batches) {
  const Source source = Source::from_bytes(model.text);
  Options options = model.options;
  const auto faults_of = [&](const expr::Program& program) {
    const std::string found = faults_in_evaluator(program, {model.row}, tolerance);
    return found.empty() && has_real_backend() ? faults_in_backend(program, model.row, tolerance)
                                               : found;
  };
  Options unbound = options;
  unbound.bindings.clear();
  std::string found = faults_in_evaluator(
      convert_with_constants(source, model.row.inputs, unbound).program, {model.row}, tolerance);
  if (!found.empty()) return "folded: " + found;

  // A score for the first phase allows forms that lose NaN in the container.
  options.score = model.row.expected.begin()->first + "[index=0]";
  expr::Program optimised = convert(source, options).program;
  if (found = faults_of(optimised); !found.empty()) return "optimised: " + found;
  options.phase = Phase::none;
  if (optimised.is_backend_only) optimised = convert(source, options).program;
  options.optimize = false;
  const expr::Program plain = convert(source, options).program;
  const bool is_same = std::ranges::equal(plain.functions, optimised.functions, {},
                                          &expr::Function::expression, &expr::Function::expression);
  if (found = is_same ? faults_in_evaluator(plain, {model.row}, tolerance) : faults_of(plain);
      !found.empty())
    return "plain: " + found;

  batches.optimised.push_back({model.text, optimised, model.row});
  if (!is_same) batches.plain.push_back({model.text, plain, model.row});
  return "";
}

}  // namespace

TEST_CASE("Random models agree with ONNX Runtime: optimised, plain and folded", "[random]") {
  constexpr std::size_t batch_size = 25;
  const std::uint64_t first = std::stoull(setting("RANDOM_FIRST", "0"));
  const std::uint64_t end =
      first + std::stoull(setting("RANDOM_MODELS", is_sanitized ? "150" : "1000"));
  const std::uint64_t stateless_every = std::stoull(setting("RANDOM_STATELESS_EVERY", "10"));
  Batches batches;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    const RandomModel model = random_model(seed);
    std::string found;
    try {
      found = check(model, batches);
      if (found.empty() && seed % stateless_every == 0) found = stateless_faults(model);
    } catch (const Error& error) {
      found = error.what();
    }
    if (found.empty()) {
      SUCCEED();
    } else {
      FAIL_CHECK("seed " << seed << ": " << found << '\n' << model.text);
    }
    for (std::vector<Case>* batch : {&batches.optimised, &batches.plain}) {
      if (batch->size() == batch_size || seed + 1 == end) deploy(std::exchange(*batch, {}));
    }
  }
}

}  // namespace onnx2expr::test

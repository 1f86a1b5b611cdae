#include "importer/verify/responses.h"

#include <cmath>
#include <ranges>

#include "expr/application/calls.h"
#include "expr/application/phase_edits.h"
#include "expr/application/resolver.h"
#include "expr/application/splice.h"
#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

std::int64_t count_of_phase(const expr::Program& program, const expr::Resolver* resolver) {
  if (program.phase == Phase::first) return INT64_MAX;
  const std::optional<int> own =
      resolver == nullptr ? std::nullopt : resolver->rerank_count(to_string(program.phase));
  const expr::Definition* total =
      resolver == nullptr ? nullptr
                          : resolver->find(expr::Part::setting,
                                           expr::phase_name(program.phase) + " total-rerank-count");
  // All of the best hits may be on one node, which has only its share of a total.
  if (total != nullptr) return 1;
  return std::min<std::int64_t>(
      program.rerank_count.value_or(own.value_or(expr::default_rerank_count)),
      own.value_or(INT32_MAX));
}

}  // namespace

std::int64_t hits_ranked_by(const expr::Program& program, const Options& options) {
  if (program.phase == Phase::none ||
      std::ranges::any_of(program.functions, &expr::Function::is_in_container))
    return 0;
  if (!options.schema)
    return options.phase && program.into.empty() && program.inherits.empty()
               ? count_of_phase(program, nullptr)
               : 0;
  const expr::Application& application = *options.schema->application;
  const expr::SchemaModel& schema = application.schema(options.schema->name);
  // Rows are often collected with another profile, before the model has one.
  const expr::Application& stored = options.schema->stored ? *options.schema->stored : application;
  if (!options.phase && !stored.schema(schema.name).profiles.contains(program.name)) return 0;

  const expr::Profile place = expr::place_of(program, schema);
  const expr::Resolver resolver(application, place);
  for (const Phase later : {Phase::second, Phase::global}) {
    if (later > program.phase &&
        resolver.find(expr::Part::phase, expr::phase_name(later)) != nullptr)
      return 0;
  }
  const std::string phase = expr::phase_name(program.phase);
  const bool is_blended =
      !program.into.empty() && !place.parents.empty() &&
      expr::phase_calls(application, *place.parents[0], phase, program.score_function) &&
      expr::trimmed(resolver.find(expr::Part::phase, phase)->statement->first(expr::Role::value)) !=
          program.score_function;
  return is_blended ? 0 : count_of_phase(program, &resolver);
}

void settle_nulls(expr::Values& features, const std::function<bool(const expr::Values&)>& fits) {
  constexpr std::size_t max_readings = 243;
  std::vector<double*> nulls;
  for (expr::Tensor& tensor : std::views::values(features)) {
    for (double& cell : tensor.cells) {
      if (std::isnan(cell)) nulls.push_back(&cell);
    }
  }
  if (nulls.empty()) return;
  // Readings with few infinities come first.
  std::size_t tries = 0;
  const auto search = [&](const auto& self, std::size_t from, std::size_t infinities) -> bool {
    if (infinities == 0) return ++tries <= max_readings && fits(features);
    for (std::size_t i = from; i < nulls.size() && tries < max_readings; ++i) {
      for (const double value : {-infinity, infinity}) {
        *nulls[i] = value;
        if (self(self, i + 1, infinities - 1)) return true;
      }
      *nulls[i] = not_a_number;
    }
    return false;
  };
  for (std::size_t infinities = 0; infinities <= nulls.size() && tries < max_readings;
       ++infinities) {
    if (search(search, 0, infinities)) return;
  }
}

}  // namespace onnx2expr::importer

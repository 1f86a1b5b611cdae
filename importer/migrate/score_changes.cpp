#include "importer/migrate/score_changes.h"

#include "importer/bind/booster_training.h"
#include "importer/boosters/vespa_import.h"
#include "importer/rows/columns.h"
#include "importer/rows/features.h"
#include "importer/verify/order.h"
#include "importer/verify/verifier.h"

namespace onnx2expr::importer {
namespace {

/// What the user's rows show.
struct RowCounts {
  void report(const std::string& model, const std::filesystem::path& data,
              ScoreChanges& changes) const {
    std::string message = fmt::format("the score of '{}' changes on {} of the {} rows of {}", model,
                                      changed, rows, data.string());
    if (queries > 0)
      message += fmt::format(", and the order of the hits in {} of {} queries", reordered, queries);
    changes.details.push_back({changed > 0 ? Severity::warning : Severity::note,
                               example.empty() ? message : message + ": " + example});
    changes.has_any |= changed > 0;
    changes.are_ordinary |= changed > 0;
  }

  std::int64_t rows = 0;
  std::int64_t changed = 0;
  std::int64_t queries = 0;
  std::int64_t reordered = 0;
  std::string example = {};
};

VespaImport::Row row_for(const Booster& booster, const expr::Program& program,
                         const expr::Values& features) {
  VespaImport::Row values;
  for (const Booster::Feature& feature : booster.features) {
    const auto input = std::ranges::find(program.inputs, feature.name, &expr::Input::name);
    values.push_back(
        input == program.inputs.end() ? 0 : features.at(input->wiring.sources[0].text).cells[0]);
  }
  return values;
}

RowCounts count_rows(const Migrant& migrant, const VespaImport& import,
                     const std::filesystem::path& data) {
  const Migrant::Copy& copy = migrant.copies().front();
  const expr::Program& program = copy.compilation.conversion.program;
  const Interface& interface = copy.compilation.interface;
  RowCounts counts;
  std::map<std::string, std::vector<HitScores>> queries;
  double largest = 0;
  const auto judge = [&](const Row& row) {
    const VespaImport::Row values = row_for(
        import.booster(), program,
        row.features ? *row.features
                     : carry(program, row.inputs, interface.whole_features, row.fields).features);
    const double before = import.score_of_import(values);
    const double after = import.score_of_library(values);
    ++counts.rows;
    if (!row.query.empty()) queries[row.query].push_back({before, after});
    if (VespaImport::are_alike(before, after)) return;
    ++counts.changed;
    if (std::abs(after - before) <= largest) return;
    largest = std::abs(after - before);
    counts.example = fmt::format("most at {}, from {:.9g} to {:.9g}", row.origin, before, after);
  };
  const Columns columns = columns_of(migrant.model(), copy.options, program, interface);
  report_for(data, [&] { read_rows(data, columns, judge); });
  for (const std::vector<HitScores>& hits : std::views::values(queries)) {
    counts.queries += hits.size() > 1 ? 1 : 0;
    counts.reordered += first_changed_rank(hits) ? 1 : 0;
  }
  return counts;
}

}  // namespace

ScoreChanges changes_from_import(const Migrant& migrant, const std::filesystem::path& data) {
  const VespaImport import(bytes_of(migrant.source(), {}),
                           training_of(migrant.source(), migrant.copies().front().options));
  const auto [are_ordinary, sentences] = import.differences();
  ScoreChanges changes{!sentences.empty(), are_ordinary};
  for (const std::string& sentence : sentences)
    changes.details.push_back({Severity::warning, "the score changes " + sentence});
  if (!data.empty() && import.omission().empty())
    count_rows(migrant, import, data).report(migrant.used().model.name, data, changes);
  return changes;
}

ScoreChanges changes_from_runtime(const Migrant& migrant, const std::filesystem::path& data) {
  const Migrant::Copy& copy = migrant.copies().front();
  const Verification result = verify(migrant.model(), migrant.source(), copy.options,
                                     copy.compilation, {.data = data}, Baseline::onnx_feature);
  RowCounts counts{.queries = result.queries, .reordered = std::ssize(result.reorderings)};
  for (const auto* list : {&result.outputs, &result.served}) {
    for (const Verification::Output& output : *list) {
      counts.rows = std::max<std::int64_t>(counts.rows, output.rows);
      counts.changed = std::max<std::int64_t>(counts.changed, output.wrong_rows);
    }
  }
  if (const auto& first = result.first_mismatch)
    counts.example = fmt::format("at {}, {}", first->row, first->difference);
  ScoreChanges changes;
  counts.report(migrant.used().model.name, data, changes);
  return changes;
}

}  // namespace onnx2expr::importer

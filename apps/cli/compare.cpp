#include <cstdlib>
#include <iostream>

#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "apps/cli/commands.h"
#include "apps/cli/page_file.h"
#include "apps/cli/table.h"
#include "importer/project/requests.h"
#include "importer/report/wording.h"

namespace onnx2expr::cli {
namespace {

constexpr std::size_t features_in_summary = 10;
constexpr std::size_t queries_in_summary = 5;

/// Those that have rows.
std::vector<Table> tables_of(const Comparison& comparison) {
  const auto changed =
      std::ranges::count_if(comparison.features, [](const Comparison::Feature& each) {
        return each.change != Comparison::Feature::Change::unchanged;
      });
  std::vector<Table> tables = {
      importer::measures_of(comparison),
      importer::feature_table(std::span(comparison.features)
                                  .first(std::min<std::size_t>(changed, features_in_summary))),
      importer::query_table(comparison, queries_in_summary)};
  std::erase_if(tables, [](const Table& table) { return table.size() < 2; });
  return tables;
}

std::string comparison_text(const Comparison& comparison) {
  std::string text = fmt::format("{}\n", fmt::join(importer::findings_of(comparison), "\n"));
  for (const Table& table : tables_of(comparison))
    text += '\n' + table_text(table, {1, 2, 3, 4, 5});
  return text;
}

/// A user's name must not become a link, a tag or a new cell.
std::string as_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&~#!@$:").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string markdown_of(const Comparison& comparison) {
  const std::vector<std::string> findings = importer::findings_of(comparison);
  std::string text = fmt::format("### {}\n\n", as_markdown(findings[0]));
  for (const Diagnostic& failure : comparison.failures)
    text += fmt::format("- **The check fails: {}.**\n", as_markdown(failure.message));
  for (const std::string& finding : std::span(findings).subspan(1))
    text += fmt::format("- {}\n", as_markdown(finding));
  for (Table& table : tables_of(comparison)) {
    std::vector<std::string> alignment(table[0].size(), "--:");
    alignment[0] = "---";
    text += '\n';
    for (std::vector<std::string>& row : table) {
      std::ranges::transform(row, row.begin(), as_markdown);
      text += fmt::format("| {} |\n", fmt::join(row, " | "));
      if (&row == table.data()) text += fmt::format("|{}|\n", fmt::join(alignment, "|"));
    }
  }
  return text;
}

/// GitHub shows this file with the check of a pull request.
void add_to_step_summary(const std::string& markdown) {
  const char* file = std::getenv("GITHUB_STEP_SUMMARY");  // NOLINT(concurrency-mt-unsafe)
  if (file == nullptr || *file == '\0') return;
  if (!(std::ofstream(file, std::ios::app) << markdown << '\n').flush())
    throw Error(Fault::output, file, "cannot write the summary", "check GITHUB_STEP_SUMMARY");
}

void add_mean(Json& json, const std::string& name, const std::optional<Comparison::Mean>& mean) {
  if (!mean) return;
  json[name] = mean->value;
  if (mean->margin)
    json[name + "_interval"] = {mean->value - *mean->margin, mean->value + *mean->margin};
}

Json optional_json(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

Json model_json(const Comparison::Model& model) {
  Json json = {{"name", model.name},
               {"microseconds_per_document", model.microseconds_per_document},
               {"bytes", model.bytes},
               {"invalid_scores", model.invalid_scores}};
  add_mean(json, "ndcg", model.ndcg);
  add_mean(json, "mrr", model.mrr);
  return json;
}

Json feature_json(const Comparison::Feature& feature) {
  Json json = {{"feature", feature.name}, {"change", magic_enum::enum_name(feature.change)}};
  for (const auto& [side, effect] :
       {std::pair("old", feature.before), std::pair("new", feature.after)}) {
    json[fmt::format("{}_share", side)] = effect ? Json(effect->share) : Json();
    json[fmt::format("{}_direction", side)] = effect ? Json(effect->direction) : Json();
  }
  return json;
}

Json query_json(const Comparison::Query& query) {
  Json json = {{"query", query.id},
               {"overlap", query.overlap},
               {"old_ndcg", optional_json(query.old_ndcg)},
               {"new_ndcg", optional_json(query.new_ndcg)}};
  for (const Comparison::Query::Hit& hit : query.old_hits) json["old_hits"].push_back(hit.id);
  for (const Comparison::Query::Hit& hit : query.new_hits) json["new_hits"].push_back(hit.id);
  return json;
}

Json comparison_json(const Comparison& comparison) {
  Json json = {{"format_version", 1},
               {"passed", comparison.passed()},
               {"text", comparison_text(comparison)},
               {"rows", comparison.rows},
               {"queries", comparison.queries},
               {"reordered_queries", comparison.reordered_queries},
               {"old", model_json(comparison.before)},
               {"new", model_json(comparison.after)},
               {"features", Json::array()},
               {"changes", Json::array()}};
  add_mean(json, "overlap", comparison.overlap);
  add_mean(json, "ndcg_change", comparison.ndcg_change);
  add_mean(json, "mrr_change", comparison.mrr_change);
  std::ranges::transform(comparison.features, std::back_inserter(json["features"]), feature_json);
  std::ranges::transform(comparison.changes, std::back_inserter(json["changes"]), query_json);
  return json;
}

}  // namespace

int run_compare(const Invocation& invocation, Reporter& reporter) {
  const Request request = importer::with_schema(invocation.request);
  CompareOptions settings = invocation.comparing;
  const PageFile page(invocation.page, {request.model.file, invocation.new_model, settings.data});
  if (settings.new_options) settings.new_options->schema = request.options.schema;
  settings.progress = [&, is_due = Interval()](std::int64_t rows) mutable {
    if (is_due()) reporter.status(fmt::format("{} rows", rows));
  };
  const Comparison comparison =
      compare(request.model, invocation.new_model, request.options, settings);
  reporter.status("");
  page.write(comparison, reporter);
  const bool is_for_github = invocation.diagnostics == DiagnosticStyle::github;
  if (is_for_github) add_to_step_summary(markdown_of(comparison));
  std::cout << (invocation.report == Report::json ? to_text(comparison_json(comparison), 2) + '\n'
                : is_for_github                   ? markdown_of(comparison)
                                                  : comparison_text(comparison))
            << std::flush;
  reporter.report(settings.data.string(), comparison.remarks);
  reporter.report(invocation.new_model.string(), comparison.failures);
  return comparison.passed() ? 0 : found_difference;
}

}  // namespace onnx2expr::cli

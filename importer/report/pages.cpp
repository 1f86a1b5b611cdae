#include <ranges>

#include <inja/inja.hpp>

#include <page_templates.h>

#include "importer/report/charts.h"
#include "importer/report/wording.h"

namespace onnx2expr {
namespace {

using namespace importer;
using nlohmann::json;

constexpr std::size_t features_on_page = 30;

/// Every value is escaped, so a user's text stays text.
void render(std::ostream& out, std::string_view body, json data,
            const std::vector<std::string>& findings) {
  data["verdict"] = findings[0];
  data["findings"] = std::span(findings).subspan(1);
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_search_included_templates_in_files(false);
  environment.include_template("axes", environment.parse(templates::axes));
  environment.include_template("body", environment.parse(body));
  environment.render_to(out, environment.parse(templates::page), data);
}

std::string percent(double part, double whole) {
  return fmt::format("{:.1f}", whole == 0 ? 0 : 100 * part / whole);
}

json feature_rows(const Comparison& comparison) {
  const auto features =
      std::span(comparison.features).first(std::min(comparison.features.size(), features_on_page));
  const auto share = [](const auto& effect) { return effect ? effect->share : 0; };
  double largest = 0;
  for (const Comparison::Feature& each : features)
    largest = std::max({largest, share(each.before), share(each.after)});
  const TextTable table = feature_table(features);
  json rows = json::array();
  for (const Comparison::Feature& each : features) {
    const std::vector<std::string>& cells = table[rows.size() + 1];
    rows.push_back({{"name", cells[0]},
                    {"old", cells[1]},
                    {"new", cells[2]},
                    {"change", cells[3]},
                    {"old_width", percent(share(each.before), largest)},
                    {"new_width", percent(share(each.after), largest)}});
  }
  return rows;
}

json hit_rows(const std::vector<Comparison::Query::Hit>& hits) {
  json rows = json::array();
  for (const auto& [id, label, old_rank, new_rank] : hits) {
    rows.push_back({{"id", shown(id)},
                    {"label", label.value_or(0) > 0 ? fmt::format("{:g}", label.value_or(0)) : ""},
                    {"side", new_rank < old_rank   ? "up"
                             : new_rank > old_rank ? "down"
                                                   : "level"},
                    {"places", std::abs(new_rank - old_rank)}});
  }
  return rows;
}

json query_rows(const Comparison& comparison) {
  json rows = json::array();
  for (const Comparison::Query& query : comparison.changes) {
    if (query.old_hits.empty()) break;
    rows.push_back(
        {{"id", shown(query.id)},
         {"change", query.old_ndcg && query.new_ndcg
                        ? fmt::format("NDCG {:.3f} → {:.3f}", *query.old_ndcg, *query.new_ndcg)
                        : fmt::format("overlap {:.2f}", query.overlap)},
         {"lists",
          {{{"title", "Old"}, {"hits", hit_rows(query.old_hits)}},
           {{"title", "New"}, {"hits", hit_rows(query.new_hits)}}}}});
  }
  return rows;
}

}  // namespace

void write_page(std::ostream& out, const Explanation& explanation) {
  const std::vector<Explanation::Contribution> parts = largest_parts(explanation, features_on_page);
  double largest = 0;
  for (const auto& part : parts) largest = std::max(largest, std::abs(part.contribution));
  json rows = json::array();
  for (const auto& part : parts) {
    rows.push_back({{"name", shown(part.feature)},
                    {"value", shown(part.value)},
                    {"against", shown(part.against_value)},
                    {"text", part_text(part)},
                    {"side", part.contribution < 0 ? "down" : "up"},
                    {"x", percent(largest + std::min(part.contribution, 0.0), 2 * largest)},
                    {"width", percent(std::abs(part.contribution), 2 * largest)}});
  }
  render(out, templates::explanation,
         {{"title", shown(explanation.model)},
          {"is_alarming", !explanation.hit.score || !explanation.against.score},
          {"hit", shown(explanation.hit.id)},
          {"against", shown(explanation.against.id)},
          {"parts", rows}},
         findings_of(explanation));
}

void write_page(std::ostream& out, const Comparison& comparison) {
  std::vector<std::string> findings = findings_of(comparison);
  for (const Diagnostic& failure : comparison.failures)
    findings.insert(findings.begin() + 1, fmt::format("The check fails: {}.", failure.message));
  const Comparison::Mean change = comparison.ndcg_change.value_or(Comparison::Mean());
  const bool is_alarming =
      !comparison.passed() || -change.value > change.margin.value_or(1) ||
      std::ranges::count(comparison.features, Comparison::Feature::Change::reversed,
                         &Comparison::Feature::change) > 0;
  render(out, templates::comparison,
         {{"title",
           fmt::format("{} → {}", shown(comparison.before.name), shown(comparison.after.name))},
          {"is_alarming", is_alarming},
          {"measures", measures_of(comparison)},
          {"scores", scatter_plot(comparison.sampled_scores)},
          {"ranks", histogram_of_rank_changes(comparison.rank_changes)},
          {"features", feature_rows(comparison)},
          {"other_features",
           comparison.features.size() - std::min(comparison.features.size(), features_on_page)},
          {"queries", query_rows(comparison)}},
         findings);
}

}  // namespace onnx2expr

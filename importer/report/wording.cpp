#include "importer/report/wording.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "expr/base/text.h"

namespace onnx2expr::importer {
namespace {

using Sentences = std::vector<std::string>;

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string sentence_on(const Explanation::Hit& hit, std::int64_t hits) {
  if (hit.score)
    return fmt::format("Hit {} is number {} of {}, with the score {:.6g}.", shown(hit.id), hit.rank,
                       hits, *hit.score);
  Sentences causes;
  std::ranges::transform(hit.causes, std::back_inserter(causes), shown);
  return fmt::format("Hit {} has no valid score, and so comes last{}{}.", shown(hit.id),
                     causes.empty() ? "" : ". The cause is ", fmt::join(causes, " and "));
}

std::string verdict_of(const Explanation& explanation) {
  const auto& [hit, against] = std::tie(explanation.hit, explanation.against);
  const std::string start = fmt::format("In query {}, hit", shown(explanation.query));
  if (!hit.score || !against.score)
    return fmt::format("{} {} has no valid score.", start, shown(hit.score ? against.id : hit.id));
  const double difference = *hit.score - *against.score;
  if (difference == 0)
    return fmt::format("{} {} scores the same as hit {}.", start, shown(hit.id), shown(against.id));
  // The largest part may pull the other way.
  const auto main = std::ranges::find_if(explanation.contributions, [&](const auto& part) {
    return part.contribution != 0 && (part.contribution > 0) == (difference > 0);
  });
  return fmt::format(
      "{} {} scores {:.4g} {} than hit {}{}.", start, shown(hit.id), std::abs(difference),
      difference > 0 ? "more" : "less", shown(against.id),
      main == explanation.contributions.end() ? "" : ", mainly because of " + shown(main->feature));
}

std::string with_top(const char* measure, const Comparison& comparison) {
  return comparison.top ? fmt::format("{}@{}", measure, *comparison.top) : measure;
}

std::string verdict_of(const Comparison& comparison) {
  if (comparison.reordered_queries.empty() &&
      comparison.ndcg_change.value_or(Comparison::Mean()).value == 0)
    return fmt::format("The new model ranks {} just as the old one does.",
                       counted(comparison.queries, "query", "queries"));
  if (!comparison.ndcg_change || !comparison.before.ndcg || !comparison.after.ndcg) {
    return fmt::format(
        "The new model keeps {:.0f}% of the top {} hits. The rows have no labels to say if it is "
        "better.",
        100 * comparison.overlap.value, comparison.overlap_top);
  }
  const auto [change, margin] = *comparison.ndcg_change;
  const bool is_clear = margin && std::abs(change) > *margin;
  return fmt::format("The new model is {}: {} goes from {:.4f} to {:.4f}.",
                     !is_clear    ? "not clearly better or worse"
                     : change > 0 ? "better"
                                  : "worse",
                     with_top("NDCG", comparison), comparison.before.ndcg->value,
                     comparison.after.ndcg->value);
}

/// Empty if no feature has changed in that way.
std::string names_with(const Comparison& comparison, Comparison::Feature::Change change) {
  constexpr std::size_t most_names = 3;
  Sentences names;
  for (const Comparison::Feature& feature : comparison.features) {
    if (feature.change == change) names.push_back(shown(feature.name));
  }
  const std::size_t more = names.size() - std::min(names.size(), most_names);
  return fmt::format("{}{}", fmt::join(names | std::views::take(most_names), ", "),
                     more == 0 ? "" : fmt::format(" and {} more", more));
}

std::string effect_text(const std::optional<Comparison::Feature::Effect>& effect) {
  constexpr double clear_direction = 0.5;
  if (!effect) return "not read";
  return fmt::format("{:.1f}%{}", 100 * effect->share,
                     effect->direction > clear_direction    ? ", raises"
                     : effect->direction < -clear_direction ? ", lowers"
                                                            : "");
}

std::string bytes_text(std::int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? fmt::format("{:.1f} kB", size / 1e3) : fmt::format("{:.1f} MB", size / 1e6);
}

std::string relative_change(double before, double after) {
  return before == 0 ? ""
                     : fmt::format("{:+.0f}%", std::round(100 * (after - before) / before) + 0);
}

}  // namespace

std::string shown(const std::string& name) {
  constexpr std::size_t longest = 160;
  std::size_t end = std::min(name.size(), longest);
  // A letter of UTF-8 stays whole.
  while (end > 0 && end < name.size() && (static_cast<unsigned char>(name[end]) & 0xc0U) == 0x80)
    --end;
  return expr::on_one_line(name.substr(0, end)) + (end < name.size() ? "..." : "");
}

Sentences findings_of(const Explanation& explanation) {
  Sentences findings = {verdict_of(explanation), sentence_on(explanation.hit, explanation.hits),
                        sentence_on(explanation.against, explanation.hits)};
  if (explanation.sampled_orders > 0) {
    findings.push_back(fmt::format(
        "{} features differ, so the parts are estimated from {} random orders, with 95% intervals.",
        explanation.contributions.size(), explanation.sampled_orders));
  }
  return findings;
}

Sentences findings_of(const Comparison& comparison) {
  using enum Comparison::Feature::Change;
  Sentences findings = {verdict_of(comparison)};
  for (const auto& [change, start, end] :
       {std::tuple(reversed, "The effect of ", " is reversed."),
        std::tuple(dropped, "It no longer reads ", "."), std::tuple(added, "It now reads ", "."),
        std::tuple(inactive, "On these rows, it no longer reacts to ", "."),
        std::tuple(weaker, "It relies much less on ", "."),
        std::tuple(stronger, "It relies much more on ", ".")}) {
    if (const std::string names = names_with(comparison, change); !names.empty())
      findings.push_back(start + names + end);
  }
  if (comparison.after.invalid_scores > comparison.before.invalid_scores)
    findings.push_back(fmt::format("It has no valid score for {}.",
                                   counted(comparison.after.invalid_scores, "hit", "hits")));
  if (comparison.reordered_queries.empty()) return findings;
  findings.push_back(fmt::format(
      "The order changes in {} of {}, which have {} in all.", comparison.reordered_queries.size(),
      counted(comparison.queries, "query", "queries"), counted(comparison.rows, "hit", "hits")));
  return findings;
}

std::vector<Explanation::Contribution> largest_parts(const Explanation& explanation,
                                                     std::size_t count) {
  std::vector<Explanation::Contribution> parts = explanation.contributions;
  if (parts.size() <= count + 1) return parts;
  Explanation::Contribution rest{fmt::format("{} other features", parts.size() - count)};
  for (const auto& part : std::span(parts).subspan(count)) rest.contribution += part.contribution;
  parts.resize(count);
  parts.push_back(std::move(rest));
  return parts;
}

std::string part_text(const Explanation::Contribution& part) {
  constexpr double rounding = 1e-6;
  const std::string text = fmt::format("{:+.4g}", part.contribution);
  return part.error > std::abs(part.contribution) * rounding
             ? fmt::format("{} +/- {:.1g}", text, part.error)
             : text;
}

TextTable measures_of(const Comparison& comparison) {
  const auto& [before, after] = std::tie(comparison.before, comparison.after);
  const auto interval = [](const Comparison::Mean& mean) {
    return mean.margin ? fmt::format("{:+.4f} to {:+.4f}", mean.value - *mean.margin,
                                     mean.value + *mean.margin)
                       : "";
  };
  TextTable table = {{"Measure", "Old", "New", "Change", "95% interval"}};
  for (const auto& [name, member, change] :
       {std::tuple("NDCG", &Comparison::Model::ndcg, comparison.ndcg_change),
        std::tuple("MRR", &Comparison::Model::mrr, comparison.mrr_change)}) {
    if (!change) continue;
    const auto value = [&](const Comparison::Model& model) {
      return fmt::format("{:.4f}", (model.*member).value_or(Comparison::Mean()).value);
    };
    table.push_back({with_top(name, comparison), value(before), value(after),
                     fmt::format("{:+.4f}", change->value), interval(*change)});
  }
  table.push_back({fmt::format("Overlap of top {}", comparison.overlap_top), "",
                   fmt::format("{:.4f}", comparison.overlap.value), "", ""});
  table.push_back(
      {"Estimated time", fmt::format("{:.2f} us", before.microseconds_per_document),
       fmt::format("{:.2f} us", after.microseconds_per_document),
       relative_change(before.microseconds_per_document, after.microseconds_per_document), ""});
  table.push_back(
      {"Size", bytes_text(before.bytes), bytes_text(after.bytes),
       relative_change(static_cast<double>(before.bytes), static_cast<double>(after.bytes)), ""});
  if (before.invalid_scores + after.invalid_scores > 0) {
    table.push_back({"No valid score", std::to_string(before.invalid_scores),
                     std::to_string(after.invalid_scores),
                     fmt::format("{:+}", after.invalid_scores - before.invalid_scores), ""});
  }
  return table;
}

TextTable feature_table(std::span<const Comparison::Feature> features) {
  TextTable table = {{"Feature", "Old effect", "New effect", "Change"}};
  for (const Comparison::Feature& feature : features) {
    table.push_back({shown(feature.name), effect_text(feature.before), effect_text(feature.after),
                     std::string(magic_enum::enum_name(feature.change))});
  }
  return table;
}

TextTable query_table(const Comparison& comparison, std::size_t count) {
  TextTable table = {{"Query", "Overlap", "Old best hit", "New best hit"}};
  if (comparison.ndcg_change) table[0].insert(table[0].begin() + 1, {"Old NDCG", "New NDCG"});
  for (const Comparison::Query& query : comparison.changes | std::views::take(count)) {
    std::vector<std::string>& row = table.emplace_back(1, shown(query.id));
    for (const std::optional<double>& ndcg : {query.old_ndcg, query.new_ndcg}) {
      if (ndcg) row.push_back(fmt::format("{:.4f}", *ndcg));
    }
    row.insert(row.end(), {fmt::format("{:.2f}", query.overlap), shown(query.old_hits[0].id),
                           shown(query.new_hits[0].id)});
  }
  return table;
}

}  // namespace onnx2expr::importer

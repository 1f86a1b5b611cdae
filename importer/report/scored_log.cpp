#include "importer/report/scored_log.h"

#include <cmath>
#include <random>
#include <unordered_map>

#include "expr/base/text.h"
#include "importer/boosters/booster.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t sampled_rows = 400;
constexpr std::size_t rows_between_reports = 1024;

std::optional<double> label_in(const Row& row) {
  if (!row.label) return std::nullopt;
  std::string text = expr::lower_case(*row.label);
  std::ranges::replace(text, ',', '.');
  const std::optional<double> label = text == "true" ? 1 : text == "false" ? 0 : number_in(text);
  if (text.empty() || (label && *label >= 0 && std::isfinite(*label))) return label;
  throw invalid("{}: the relevance_label '{}' is not a number of 0 or more", row.origin, *row.label)
      .with_hint("give 0 for a hit that is not relevant, and larger numbers for better ones");
}

/// Labels on only some rows could mean "not relevant" or "not judged" for the others.
class LabelCheck {
 public:
  void add(const Row& row, bool has_label) {
    std::string& first = has_label ? labelled_ : unlabelled_;
    if (first.empty()) first = row.origin;
    if (labelled_.empty() || unlabelled_.empty()) return;
    throw invalid("{} has no relevance_label, but {} has one", unlabelled_, labelled_)
        .with_hint("give 0 for a hit that is not relevant, or leave that row out");
  }

 private:
  std::string labelled_;
  std::string unlabelled_;
};

}  // namespace

ScoredLog::ScoredLog(const Scorer& scorer, const std::filesystem::path& data, Keep keep,
                     const std::function<void(std::int64_t)>& progress) {
  std::mt19937_64 random;  // NOLINT(cert-*, *-random-generator-seed): the same for both models
  std::unordered_map<std::string, std::size_t> positions;
  LabelCheck labels;
  scorer.read(data, [&](Row row) {
    const std::size_t number = scores.size();
    expr::Values features = scorer.take_features(row);
    scores.push_back(scorer.score(features).value_or(expr::invalid_score));
    if (number < sampled_rows)
      sample.push_back(std::move(features));
    else if (const std::size_t place = random() % (number + 1); place < sampled_rows)
      sample[place] = std::move(features);
    if (progress && scores.size() % rows_between_reports == 0) progress(std::ssize(scores));
    if (keep == Keep::scores) return;

    hits.push_back({row.id, label_in(row)});
    labels.add(row, hits.back().label.has_value());
    const auto [position, is_new] = positions.try_emplace(row.query, queries.size());
    (is_new ? queries.emplace_back(row.query) : queries[position->second]).rows.push_back(number);
  });
}

}  // namespace onnx2expr::importer

#include "importer/report/rankings.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "importer/report/statistics.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t queries_with_hits = 20;
constexpr std::size_t hits_of_changed_query = 10;
constexpr std::size_t most_sampled_scores = 2000;

/// All logged queries as one model ranks them.
class Ranking {
 public:
  Ranking(const ScoredLog& log, const std::vector<double>& scores, std::size_t top)
      : ranks_(scores.size()) {
    for (const ScoredLog::Query& query : log.queries) {
      std::vector<std::size_t>& order = orders_.emplace_back(query.rows);
      std::ranges::sort(order, std::greater(),
                        [&](std::size_t row) { return std::pair(scores[row], tie_breaker(row)); });
      std::vector<JudgedHit> judged;
      for (std::int64_t rank = 0; const std::size_t row : order) {
        ranks_[row] = ++rank;
        judged.push_back({scores[row], log.hits[row].label.value_or(0)});
      }
      ndcg_.push_back(ndcg_of(judged, top));
      reciprocal_ranks_.push_back(reciprocal_rank_of(judged, top));
    }
  }

  /// The rows of a query, from the best to the worst.
  const std::vector<std::size_t>& order(std::size_t query) const { return orders_[query]; }
  std::int64_t rank(std::size_t row) const { return ranks_[row]; }
  // By query.
  const std::vector<double>& ndcg() const { return ndcg_; }
  const std::vector<double>& reciprocal_ranks() const { return reciprocal_ranks_; }

 private:
  std::vector<std::vector<std::size_t>> orders_;
  std::vector<std::int64_t> ranks_;
  std::vector<double> ndcg_;
  std::vector<double> reciprocal_ranks_;
};

Comparison::Mean mean_change(const std::vector<double>& before, std::vector<double> after) {
  std::ranges::transform(after, before, after.begin(), std::minus());
  return mean_of(after);
}

class RankingChanges {
 public:
  RankingChanges(const ScoredLog& log, const std::vector<double>& new_scores,
                 const Comparison& settings)
      : log_(log),
        has_labels_(log.hits[0].label.has_value()),
        before_(log, log.scores, settings.top.value_or(INT64_MAX)),
        after_(log, new_scores, settings.top.value_or(INT64_MAX)) {
    for (std::size_t query = 0; query < log.queries.size(); ++query) {
      const auto best = before_.order(query) | std::views::take(settings.overlap_top);
      const auto kept = std::ranges::count_if(
          best, [&](std::size_t row) { return after_.rank(row) <= settings.overlap_top; });
      overlaps_.push_back(static_cast<double>(kept) / static_cast<double>(best.size()));
      if (before_.order(query) != after_.order(query)) reordered_.push_back(query);
    }
  }

  void add_means(Comparison& result) const {
    result.overlap = mean_of(overlaps_);
    if (!has_labels_) return;
    result.before.ndcg = mean_of(before_.ndcg());
    result.after.ndcg = mean_of(after_.ndcg());
    result.ndcg_change = mean_change(before_.ndcg(), after_.ndcg());
    result.before.mrr = mean_of(before_.reciprocal_ranks());
    result.after.mrr = mean_of(after_.reciprocal_ranks());
    result.mrr_change = mean_change(before_.reciprocal_ranks(), after_.reciprocal_ranks());
  }

  void add_queries(Comparison& result) const {
    for (std::size_t row = 0; row < log_.hits.size(); ++row)
      ++result.rank_changes[before_.rank(row) - after_.rank(row)];
    std::multimap<std::pair<double, double>, std::size_t, std::greater<>> by_size;
    for (const std::size_t query : reordered_) {
      result.reordered_queries.push_back(log_.queries[query].id);
      by_size.emplace(size_of_change(query), query);
    }
    for (const std::size_t query : std::views::values(by_size))
      result.changes.push_back(
          describe(query, result.changes.size() < queries_with_hits ? hits_of_changed_query : 0));
  }

 private:
  /// The labels decide, and then how far the hits move, with the best ones counting most.
  std::pair<double, double> size_of_change(std::size_t query) const {
    double movement = 0;
    for (const std::size_t row : log_.queries[query].rows)
      movement +=
          std::abs((1 / std::log2(before_.rank(row) + 1)) - (1 / std::log2(after_.rank(row) + 1)));
    return {std::abs(after_.ndcg()[query] - before_.ndcg()[query]), movement};
  }

  Comparison::Query describe(std::size_t query, std::size_t count) const {
    const auto best_of = [&](const Ranking& ranking) {
      std::vector<Comparison::Query::Hit> hits;
      for (const std::size_t row : ranking.order(query) | std::views::take(count))
        hits.push_back(
            {log_.hits[row].id, log_.hits[row].label, before_.rank(row), after_.rank(row)});
      return hits;
    };
    const auto ndcg_by = [&](const Ranking& ranking) {
      return has_labels_ ? std::optional(ranking.ndcg()[query]) : std::nullopt;
    };
    return {log_.queries[query].id, overlaps_[query], ndcg_by(before_),
            ndcg_by(after_),        best_of(before_), best_of(after_)};
  }

  const ScoredLog& log_;
  bool has_labels_;
  Ranking before_;
  Ranking after_;
  std::vector<double> overlaps_;
  std::vector<std::size_t> reordered_;
};

}  // namespace

void compare_rankings(const ScoredLog& before, const std::vector<double>& new_scores,
                      Comparison& result) {
  const RankingChanges changes(before, new_scores, result);
  changes.add_means(result);
  changes.add_queries(result);
  // An even step could fall on the same place of every query.
  const std::size_t one_in = (new_scores.size() / most_sampled_scores) + 1;
  for (std::size_t row = 0; row < new_scores.size(); ++row) {
    if (tie_breaker(row) <= UINT64_MAX / one_in && before.scores[row] != expr::invalid_score &&
        new_scores[row] != expr::invalid_score)
      result.sampled_scores.emplace_back(before.scores[row], new_scores[row]);
  }
}

}  // namespace onnx2expr::importer

#include "importer/report/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/distributions/students_t.hpp>

namespace onnx2expr::importer {
namespace {

/// The hits from `first` on that have its score.
std::span<const JudgedHit> tie_at(std::span<const JudgedHit> hits, std::size_t first) {
  const auto rest = hits.subspan(first);
  const auto end =
      std::ranges::find_if(rest, [&](const JudgedHit& hit) { return hit.score != rest[0].score; });
  return {rest.begin(), end};
}

double discounted_gain(std::span<const JudgedHit> hits, std::size_t top) {
  double total = 0;
  for (std::size_t place = 0; place < hits.size();) {
    const std::span<const JudgedHit> tie = tie_at(hits, place);
    double gain = 0;
    for (const JudgedHit& hit : tie) gain += hit.label / static_cast<double>(tie.size());
    for (const std::size_t end = place + tie.size(); place < end; ++place)
      total += place < top ? gain / std::log2(place + 2) : 0;
  }
  return total;
}

}  // namespace

Comparison::Mean mean_of(std::span<const double> samples) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::reduce(samples.begin(), samples.end()) / count;
  if (samples.size() < 2) return {mean};
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  const double factor = boost::math::quantile(boost::math::students_t(count - 1), 0.975);
  return {mean, factor * std::sqrt(squares / (count - 1) / count)};
}

double ndcg_of(std::span<const JudgedHit> hits, std::size_t top) {
  std::vector<JudgedHit> ideal;
  for (const JudgedHit& hit : hits) ideal.push_back({hit.label, hit.label});
  std::ranges::sort(ideal, std::greater(), &JudgedHit::score);
  const double best = discounted_gain(ideal, top);
  return best == 0 ? 0 : discounted_gain(hits, top) / best;
}

double reciprocal_rank_of(std::span<const JudgedHit> hits, std::size_t top) {
  double mean = 0;
  double none_so_far = 1;
  for (std::size_t place = 0; place < hits.size() && none_so_far > 0;) {
    const std::span<const JudgedHit> tie = tie_at(hits, place);
    const auto relevant = static_cast<double>(
        std::ranges::count_if(tie, [](const JudgedHit& hit) { return hit.label > 0; }));
    for (std::size_t left = tie.size(); left > 0; --left) {
      const double chance = std::min(relevant / static_cast<double>(left), 1.0);
      mean += ++place <= top ? none_so_far * chance / static_cast<double>(place) : 0;
      none_so_far *= 1 - chance;
    }
  }
  return mean;
}

}  // namespace onnx2expr::importer

#include "expr/forests/thresholds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "expr/forests/growing_forest.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// The neighbours of a float within these are normal floats too.
constexpr double smallest_plain_bound = 1e-37;
constexpr double largest_plain_bound = 1e37;
// Between bounds that are closer than this, too many values would be in doubt.
constexpr double least_relative_gap = 0x1p-19;
// One doubtful value has so many features searched.
constexpr std::size_t features_per_witness = 64;

constexpr double time_of_doubt = 95;
constexpr double time_of_search = 200;
constexpr double time_of_bound = 2.5;

double float_below(double value) { return std::nextafter(static_cast<float>(value), -HUGE_VALF); }
double float_above(double value) { return std::nextafter(static_cast<float>(value), HUGE_VALF); }

Term lambda_if(Term condition, Term if_true, Term if_false) {
  return condition.at(condition.graph().branch(condition.id(), if_true.id(), if_false.id()));
}

/// Gives score_of_doubt or more if one of the features is near one of its bounds.
Term witness_of(std::span<const std::pair<Term, const Scale*>> features,
                std::span<const std::size_t> chosen) {
  GrowingForest doubts;
  for (const std::size_t i : chosen) {
    const auto& [feature, scale] = features[i];
    doubts.forest.roots.push_back(doubts.add({.test = Forest::Test::near,
                                              .feature = doubts.slot(feature.id()),
                                              .set = doubts.add(scale->doubtful_keys()),
                                              .if_true = doubts.add({.value = score_of_doubt}),
                                              .if_false = doubts.add(Forest::Split())}));
    // The rest of the time goes to the function that chooses.
    doubts.forest.nanoseconds += time_of_doubt * 3 / 4;
  }
  doubts.forest.engine = Forest::Engine::compiler;
  const Term any = features[0].first;
  const ScopedLabel label(any.graph(), "near_threshold");
  return any.at(std::move(doubts).finish(any.graph()));
}

}  // namespace

double float_threshold(double bound) {
  const double nearest = static_cast<float>(bound);
  return nearest >= bound ? nearest : float_above(nearest);
}

double rounding_threshold(double bound) {
  const double threshold = float_threshold(bound);
  if (threshold == -HUGE_VAL) return threshold;
  // Rounding overflows as if there were one more float.
  const double middle =
      (std::max(float_below(threshold), -0x1p128) + std::min(threshold, 0x1p128)) / 2;
  return static_cast<float>(middle) == threshold ? middle : std::nextafter(middle, HUGE_VAL);
}

bool Band::exists_for(double bound) { return std::fabs(bound) < largest_plain_bound; }

Band::Band(double bound) : low(static_cast<float>(bound)), high(float_above(low)) {
  if (low > bound) low = float_below(low);
}

Term unless_in_doubt(Term witness, Term usual, Term exact) {
  // The backend computes all that a function of scalars reads, unless something is needed less than
  // one time in ten. It takes each `if` to go either way, so four of them make it wait.
  Term result = exact;
  for (const double factor : {4, 3, 2, 1})
    result = lambda_if(witness < factor * largest_sure_score, usual, result);
  return result;
}

Scale::Scale(std::vector<double> bounds) : bounds_(std::move(bounds)) {
  std::ranges::sort(bounds_);
  bounds_.erase(std::ranges::unique(bounds_).begin(), bounds_.end());
  for (double last = -HUGE_VAL; const double bound : bounds_) {
    const double size = std::fabs(bound);
    keeps_values_ &= size > smallest_plain_bound && size < largest_plain_bound &&
                     bound - std::exchange(last, bound) > size * least_relative_gap;
  }
}

std::vector<double> Scale::doubtful_keys() const {
  std::vector<double> keys;
  for (const double bound : bounds_) {
    const double mark = mark_of(bound);
    for (const double near : {float_below(mark), mark, float_above(mark)})
      keys.push_back(Forest::coarse_key(near));
  }
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

double Scale::mark_of(double bound) const {
  if (keeps_values_) return static_cast<float>(bound);
  return static_cast<double>(std::ranges::upper_bound(bounds_, bound) - bounds_.begin());
}

Term Scale::search(Term feature) const {
  Graph& graph = feature.graph();
  const Tensor table{Type(CellType::float64, {{"d0", std::ssize(bounds_)}}), bounds_};
  const Id bounds = weights(graph, table.type, table.to_cells(), graph.current_label() + "_bounds");
  const Term a = feature.argument();
  const Term b = feature.at(graph.argument(1));
  const auto with_feature = [&](Id values, Term body) {
    return graph.join(values, feature.id(), body.id());
  };
  // It is either the last bound that the feature has reached, or the number of them.
  const Term reached =
      keeps_values_ ? lambda_if(b >= a, a, a.number(-largest_plain_bound)) : b >= a;
  const Id found = graph.reduce(with_feature(bounds, reached),
                                keeps_values_ ? Aggregator::max : Aggregator::sum, {});
  return feature.at(with_feature(keeps_values_ ? round_to_float(graph, found) : found,
                                 lambda_if(Term::call(Builtin::is_nan, {b}), b, a)));
}

double Scale::nanoseconds() const {
  if (bounds_.empty()) return 0;
  return keeps_values_ ? time_of_doubt
                       : time_of_search + (time_of_bound * static_cast<double>(bounds_.size()));
}

std::vector<Term> fit_for_marks(std::span<const std::pair<Term, const Scale*>> features) {
  std::vector<Term> fit;
  // What needs no document is computed once for a query, so it has witnesses of its own.
  std::map<Side, std::vector<std::size_t>> watched;
  for (const auto& [feature, scale] : features) {
    if (scale->nanoseconds() == 0) {
      fit.push_back(feature);
      continue;
    }
    const ScopedLabel label(feature.graph(), name_of_feature(feature) + "_step");
    if (scale->keeps_values()) watched[feature->side()].push_back(fit.size());
    fit.push_back(feature.at(feature.graph().function(scale->search(feature).id())));
  }
  for (std::span<const std::size_t> rest : std::views::values(watched)) {
    while (!rest.empty()) {
      const auto group = rest.first(std::min(rest.size(), features_per_witness));
      rest = rest.subspan(group.size());
      const Term witness = witness_of(features, group);
      for (const std::size_t i : group) {
        const Term feature = features[i].first;
        const ScopedLabel label(feature.graph(), name_of_feature(feature) + "_compared");
        fit[i] = unless_in_doubt(witness, feature, fit[i]);
      }
    }
  }
  return fit;
}

}  // namespace onnx2expr::expr

#include "importer/trees/ranks.h"

#include <cmath>
#include <set>
#include "expr/cost/steps.h"
#include "importer/builder/builder.h"
#include "importer/trees/growing_forest.h"

namespace onnx2expr::importer {
namespace {

// In smaller ensembles, the search for each feature's step costs more than the evaluators save.
constexpr std::size_t min_nodes_to_rank = 1000;

/// The thresholds of one feature. `x <= bounds[i]` just if its step is below `marks[i]`.
struct Scale {
  void choose_marks() {
    constexpr double far = 1e30;
    std::ranges::sort(bounds);
    bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
    float last = 2 * -far;
    for (const double bound : bounds)
      marks.push_back(last = std::max(static_cast<float>(std::clamp(bound, -far, far)),
                                      std::nextafter(last, HUGE_VALF)));
  }

  double mark_of(double bound) const {
    return marks[std::ranges::lower_bound(bounds, bound) - bounds.begin()];
  }

  /// A binary search for the mark of the last bound below the feature. NaN stays NaN.
  expr::Id step_of(expr::Graph& graph, expr::Id feature) const {
    using Test = expr::Forest::Test;
    GrowingForest search;
    const std::function<std::uint32_t(std::size_t, std::size_t)> between = [&](std::size_t first,
                                                                               std::size_t last) {
      if (first == last)
        return search.add(
            {.value = first == 0 ? std::nextafter(marks[0], -HUGE_VALF) : marks[first - 1]});
      const std::size_t middle = (first + last) / 2;
      return search.add({.test = Test::at_most,
                         .feature = search.slot(feature),
                         .if_true = between(first, middle),
                         .if_false = between(middle + 1, last),
                         .value = bounds[middle]});
    };
    const std::size_t finite = bounds.size() - (std::isinf(bounds.back()) ? 1 : 0);
    const double last = finite == 0 ? 0 : bounds[finite - 1];
    const std::uint32_t found = between(0, finite == 0 ? 0 : finite - 1);
    const std::uint32_t top = between(finite, finite);
    // Only NaN is neither at most the last bound nor above it.
    const std::uint32_t unless_missing = search.add({.test = Test::not_above,
                                                     .feature = search.slot(feature),
                                                     .if_true = search.add({.value = not_a_number}),
                                                     .if_false = top,
                                                     .value = last});
    search.forest.roots = {search.add({.test = Test::at_most,
                                       .feature = search.slot(feature),
                                       .if_true = found,
                                       .if_false = unless_missing,
                                       .value = last})};
    return std::move(search).finish(graph);
  }

  std::vector<double> bounds;
  std::vector<float> marks;
};

}  // namespace

Value compare_in_float(Ensemble& ensemble, const Value& rows) {
  if (rows.dtype() != DType::float64 || rows.is_constant() || rows.dim(0) != 1 ||
      ensemble.nodes.size() < min_nodes_to_rank)
    return rows;
  std::map<std::uint32_t, Scale> scales;
  std::set<std::uint32_t> in_sets;
  for (const Ensemble::Fork& node : ensemble.nodes) {
    if (node.mode == Ensemble::Mode::member)
      in_sets.insert(node.feature);
    else if (node.mode == Ensemble::Mode::at_most && node.threshold > -infinity)
      scales[node.feature].bounds.push_back(node.threshold);
    else if (node.mode != Ensemble::Mode::leaf)
      return rows;
  }
  const auto is_small_integer = [](double member) {
    return std::isnan(member) || (std::abs(member) < 0x1p24 && member == std::floor(member));
  };
  if (!std::ranges::all_of(ensemble.members, is_small_integer) ||
      std::ranges::any_of(in_sets, [&](auto feature) { return scales.contains(feature); }))
    return rows;

  Values cells(static_cast<std::size_t>(rows.dim(1)), rows.builder().scalar(0, DType::float32));
  for (auto& [feature, scale] : scales) {
    scale.choose_marks();
    const expr::ScopedLabel label(rows.graph(), ensemble.label("step", feature));
    cells[feature] = {rows.builder(),
                      DType::float32,
                      scale.step_of(rows.graph(), tested_feature(flatten(rows), feature)),
                      {},
                      {}};
  }
  for (const std::uint32_t feature : in_sets) {
    // Rounding must not make a member of a number that is none.
    cells[feature] = map(out_of_row(row(flatten(rows), 0, feature)), DType::float32,
                         [](const Scalar& a) { return select(a > floor(a), 0.5, a); });
  }
  for (Ensemble::Fork& node : ensemble.nodes) {
    if (node.mode != Ensemble::Mode::at_most) continue;
    node.mode = Ensemble::Mode::less;
    node.threshold = scales.at(node.feature).mark_of(node.threshold);
  }
  return unsqueeze(stack(cells, 0), {0});
}

}  // namespace onnx2expr::importer

#include "importer/report/charts.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

namespace onnx2expr::importer {
namespace {

using nlohmann::json;

double in_tenths(double percent) { return std::round(percent * 10) / 10; }

/// A range of values whose ticks are round numbers.
class ChartAxis {
 public:
  ChartAxis(double low, double high, bool is_vertical, double least_step = 0)
      : is_vertical_(is_vertical) {
    constexpr double most_steps = 4;
    const double span = high > low ? high - low : std::max(std::abs(high), 1.0);
    const double power = std::pow(10, std::floor(std::log10(span / most_steps)));
    for (const double factor : {10, 5, 2, 1}) {
      if (factor * power * most_steps >= span) step_ = std::max(factor * power, least_step);
    }
    first_ = std::floor(low / step_);
    steps_ = static_cast<int>(std::clamp(std::ceil(high / step_) - first_, 1.0, 2 * most_steps));
  }

  double at(double value) const {
    const double share = ((value / step_) - first_) / steps_;
    return in_tenths(100 * (is_vertical_ ? 1 - share : share));
  }

  json ticks() const {
    json all = json::array();
    for (int i = 0; i <= steps_; ++i) {
      const double value = ((first_ + i) * step_) + 0;
      all.push_back({{"at", at(value)}, {"text", fmt::format("{:.6g}", value)}});
    }
    return all;
  }

 private:
  bool is_vertical_;
  double step_ = 1;
  double first_ = 0;  ///< In steps.
  int steps_ = 1;
};

}  // namespace

json scatter_plot(const std::vector<std::pair<double, double>>& points) {
  if (points.empty()) return {{"points", json::array()}};
  const auto [left, right] = std::ranges::minmax(std::views::keys(points));
  const auto [bottom, top] = std::ranges::minmax(std::views::values(points));
  const ChartAxis x(left, right, false);
  const ChartAxis y(bottom, top, true);
  json marks = json::array();
  for (const auto& [before, after] : points)
    marks.push_back({{"x", x.at(before)}, {"y", y.at(after)}});
  return {{"points", marks}, {"x_ticks", x.ticks()}, {"y_ticks", y.ticks()}};
}

json histogram_of_rank_changes(const std::map<std::int64_t, std::int64_t>& counts) {
  constexpr std::int64_t most_bars_on_a_side = 20;
  const std::int64_t farthest =
      std::max({-counts.begin()->first, counts.rbegin()->first, std::int64_t{2}});
  const std::int64_t width = (farthest + most_bars_on_a_side - 1) / most_bars_on_a_side;
  // Hits that stay where they are have a bar of their own.
  const auto bar_of = [&](std::int64_t places) {
    return (places < 0 ? -1 : 1) * ((std::abs(places) + width - 1) / width);
  };
  std::map<std::int64_t, std::int64_t> bars;
  for (const auto& [places, count] : counts) bars[bar_of(places)] += count;
  const std::int64_t last = bar_of(farthest);
  const double slot = 100 / static_cast<double>((2 * last) + 1);
  const auto middle_of = [&](std::int64_t bar) { return 50 + (static_cast<double>(bar) * slot); };
  const ChartAxis y(0, static_cast<double>(std::ranges::max(std::views::values(bars))), true, 1);

  json chart = {{"y_ticks", y.ticks()}};
  for (const auto& [bar, count] : bars) {
    const std::int64_t most = std::abs(bar) * width;
    const std::string places =
        width == 1 ? std::to_string(most) : fmt::format("{} to {}", most - width + 1, most);
    const double top = y.at(static_cast<double>(count));
    chart["bars"].push_back(
        {{"x", in_tenths(middle_of(bar) - (slot * 0.45))},
         {"y", top},
         {"width", in_tenths(slot * 0.9)},
         {"height", in_tenths(100 - top)},
         {"side", bar < 0   ? "down"
                  : bar > 0 ? "up"
                            : "level"},
         {"title", bar == 0
                       ? fmt::format("Unmoved: {}", count)
                       : fmt::format("{} by {}: {}", bar < 0 ? "Down" : "Up", places, count)}});
  }
  for (const std::int64_t bar : {-last, -last / 2, std::int64_t{0}, last / 2, last})
    chart["x_ticks"].push_back({{"at", in_tenths(middle_of(bar))},
                                {"text", bar == 0 ? "0" : fmt::format("{:+}", bar * width)}});
  return chart;
}

}  // namespace onnx2expr::importer

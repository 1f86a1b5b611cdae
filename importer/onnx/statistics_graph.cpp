#include "importer/onnx/statistics_graph.h"

#include <cmath>
#include <ranges>

#include <fmt/ranges.h>

#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

/// Each step works on all bins at once, since the backend pays for every function that it compiles.
class StatisticsGraph {
 public:
  StatisticsGraph(GraphWriter& graph, const Booster& booster, const std::string& row)
      : graph_(graph), booster_(booster), statistics_(booster.statistics), row_(row) {}

  std::string run() && {
    write_outcomes();
    Strings rows;
    Ints starts = {0};
    for (const Statistics::Table& table : statistics_.tables) {
      rows.push_back(words_of(table));
      starts.push_back(starts.back() + static_cast<std::int64_t>(table.width));
    }
    Ints words;
    std::size_t most_conditions = 0;
    for (const Bin& bin : statistics_.bins) {
      words.push_back(starts[bin.table] + static_cast<std::int64_t>(bin.word));
      most_conditions = std::max(most_conditions, bin.conditions.size());
    }
    // Each word is shifted until its bin is the first digits after the point.
    std::string shifted =
        times(graph_.columns(graph_.side_by_side(rows, "statistics words"), words, name),
              for_each_bin([](const Bin& bin) { return std::ldexp(1, -bin.offset - bin.bits); }));
    for (std::size_t i = 0; i < most_conditions; ++i) shifted = times(shifted, shift_by_outcome(i));
    const std::string digits =
        graph_.node("Sub", {shifted, graph_.node("Floor", {shifted}, name)}, name);
    const std::string sizes = for_each_bin([](const Bin& bin) { return std::ldexp(1, bin.bits); });
    return graph_.cast(graph_.node("Floor", {times(digits, sizes)}, name), graph_.type(), "bins");
  }

 private:
  using Bin = Statistics::Bin;
  using Condition = Statistics::Condition;
  using Reals = GraphWriter::Reals;

  static constexpr const char* name = "statistics";

  std::string times(const std::string& x, const std::string& y) {
    return graph_.node("Mul", {x, y}, name);
  }
  std::string number(double value) { return graph_.constant({value}, {}, DType::float64); }

  std::string for_each_bin(const std::function<double(const Bin&)>& value_of) {
    Reals values;
    std::ranges::transform(statistics_.bins, std::back_inserter(values), value_of);
    return graph_.constant(values, {std::ssize(values)}, DType::float64);
  }

  /// A row of doubles, with 1 for each condition that holds.
  void write_outcomes() {
    const auto add = [&](const auto& part) {
      for (const Condition& condition : part.conditions) positions_[condition] = 0;
    };
    std::ranges::for_each(statistics_.tables, add);
    std::ranges::for_each(statistics_.bins, add);
    std::map<Condition::Kind, std::pair<Ints, Reals>> by_kind;
    for (std::int64_t next = 0; auto& [condition, position] : positions_) {
      position = next++;
      by_kind[condition.kind].first.push_back(condition.feature);
      by_kind[condition.kind].second.push_back(condition.value);
    }
    Strings parts;
    for (const auto& [kind, lists] : by_kind) {
      const auto& [features, values] = lists;
      constexpr std::array comparisons = {"Greater", "LessOrEqual", "Equal"};
      std::string holds = graph_.node(comparisons.at(static_cast<std::size_t>(kind)),
                                      {graph_.columns(row_, features, "compared"),
                                       graph_.constant(values, {std::ssize(values)})},
                                      "holds");
      if (kind == Condition::Kind::above_or_missing) holds = graph_.node("Not", {holds}, "holds");
      parts.push_back(graph_.cast(holds, DType::float64, "holds"));
    }
    if (!parts.empty()) outcomes_ = graph_.side_by_side(parts, "outcomes");
  }

  /// For each bin, the power of two for its condition of that number if it holds, and otherwise 1.
  std::string shift_by_outcome(std::size_t number_in_bin) {
    Ints positions;
    for (const Bin& bin : statistics_.bins)
      positions.push_back(
          number_in_bin < bin.conditions.size() ? positions_.at(bin.conditions[number_in_bin]) : 0);
    const std::string changes = for_each_bin([&](const Bin& bin) {
      return number_in_bin < bin.conditions.size() ? std::ldexp(1, -(bin.bits << number_in_bin)) - 1
                                                   : 0;
    });
    return graph_.node(
        "Add", {times(graph_.columns(outcomes_, positions, name), changes), number(1)}, name);
  }

  /// A number for the digits so far, and what it is for each of a table's keys.
  struct Key {
    std::string value;
    Reals known;
    double bound = 1;
  };

  /// Numbers the known keys from 0, which leaves room for more digits. Any other becomes negative.
  void renumber(Key& key, const std::string& label) {
    std::map<double, double> numbers;
    for (double& each : key.known)
      each = numbers.try_emplace(each, static_cast<double>(numbers.size())).first->second;
    const auto keys = std::views::keys(numbers);
    const auto values = std::views::values(numbers);
    key.value = graph_.look_up(
        key.value, GraphWriter::list("keys_tensor", {keys.begin(), keys.end()}, DType::float64),
        {values.begin(), values.end()}, -1, label);
    key.bound = static_cast<double>(numbers.size());
  }

  Key key_of(const Statistics::Table& table, const std::string& label) {
    Key key{number(0), Reals(table.rows.size())};
    for (std::size_t i = 0; i < table.digits(); ++i) {
      const bool is_code = i < table.features.size();
      const double radix =
          is_code
              ? static_cast<double>(booster_.features[table.features[i]].categories.labels.size())
              : 2;
      const std::string digit =
          is_code
              ? graph_.cast(graph_.columns(row_, {table.features[i]}, label), DType::float64, label)
              : graph_.columns(outcomes_,
                               {positions_.at(table.conditions[i - table.features.size()])}, label);
      if (key.bound * radix >= largest_exact) renumber(key, label);
      key.value =
          graph_.node("Add", {graph_.node("Mul", {key.value, number(radix)}, label), digit}, label);
      key.bound *= radix;
      for (std::size_t row = 0; row < key.known.size(); ++row)
        key.known[row] = (key.known[row] * radix) + table.keys[(row * table.digits()) + i];
    }
    return key;
  }

  std::string words_of(const Statistics::Table& table) {
    const auto width = static_cast<std::int64_t>(table.width);
    std::string all =
        graph_.constant(table.words, {std::ssize(table.words) / width, width}, DType::float64);
    if (table.rows.empty()) return all;
    Strings names;
    for (const std::int64_t feature : table.features)
      names.push_back(booster_.features[feature].name);
    const std::string label = fmt::format("{}", fmt::join(names, " and "));
    const Key key = key_of(table, label + " key");
    const std::string row =
        graph_.look_up(key.value, GraphWriter::list("keys_tensor", key.known, DType::float64),
                       {table.rows.begin(), table.rows.end()}, 0, label + " row");
    const std::string index = graph_.node(
        "Reshape", {graph_.cast(row, DType::int64, label + " row"), graph_.indices({1})},
        label + " row");
    return graph_.node("Gather", {all, index}, label + " statistics");
  }

  GraphWriter& graph_;
  const Booster& booster_;
  const Statistics& statistics_;
  const std::string& row_;
  std::map<Condition, std::int64_t> positions_;  ///< In `outcomes_`.
  std::string outcomes_;
};

}  // namespace

std::string write_statistics(GraphWriter& graph, const Booster& booster, const std::string& row) {
  return StatisticsGraph(graph, booster, row).run();
}

}  // namespace onnx2expr::importer

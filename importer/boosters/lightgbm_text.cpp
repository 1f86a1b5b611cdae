#include "expr/base/text.h"
#include "importer/boosters/lightgbm.h"

namespace onnx2expr::importer {
namespace {

std::vector<std::string_view> parts_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;
       at += parts.back().size())
    parts.push_back(text.substr(at, text.find_first_of(separators, at) - at));
  return parts;
}

/// The `key=value` lines of the header, or of a tree.
struct Section {
  std::string_view text(std::string_view key) const {
    const auto found = lines.find(key);
    if (found == lines.end()) throw invalid("it has no line '{}='", key);
    return found->second;
  }

  std::vector<double> numbers(std::string_view key, std::optional<std::size_t> count = {}) const {
    if (count == 0) return {};
    std::vector<double> all = numbers_in_text(text(key));
    if (count && all.size() != *count)
      throw invalid("its '{}' has {} values, where {} are needed", key, all.size(), *count);
    return all;
  }

  Ints indices(std::string_view key, std::optional<std::size_t> count = {}) const {
    Ints all;
    std::ranges::transform(numbers(key, count), std::back_inserter(all), to_index);
    return all;
  }

  std::map<std::string_view, std::string_view> lines;
};

/// From `none`, `[low:high]`, or categories with colons between them.
LightGbmHeader::Seen values_seen(std::string_view info) {
  std::vector<double> values;
  for (const std::string_view part : parts_of(info == "none" ? "" : info, "[:]"))
    values.push_back(json_number(part));
  if (values.empty()) return {};
  return {!info.starts_with('['), std::ranges::min(values), std::ranges::max(values)};
}

/// Each set is some words of 32 bits, with a bit for each category.
std::vector<double> members_of_set(const Ints& bounds, const Ints& words, std::int64_t set) {
  if (set < 0 || set + 1 >= std::ssize(bounds) || bounds[set] < 0 ||
      bounds[set + 1] > std::ssize(words))
    throw invalid("it has no set of categories {}", set);
  std::vector<double> members;
  for (std::int64_t bit = 0; bit < 32 * (bounds[set + 1] - bounds[set]); ++bit) {
    if (((words[bounds[set] + (bit / 32)] >> (bit % 32)) & 1) != 0)
      members.push_back(static_cast<double>(bit));
  }
  return members;
}

std::map<std::size_t, LinearLeaf> linear_leaves(const Section& lines, std::size_t leaves) {
  std::map<std::size_t, LinearLeaf> linear;
  if (!lines.lines.contains("is_linear") || lines.text("is_linear") == "0") return linear;
  const std::vector<double> constants = lines.numbers("leaf_const", leaves);
  const Ints counts = lines.indices("num_features", leaves);
  const Ints features = lines.indices("leaf_features");
  const std::vector<double> coefficients = lines.numbers("leaf_coeff", features.size());
  for (std::size_t leaf = 0, next = 0; leaf < leaves; ++leaf) {
    LinearLeaf& own = linear[leaves - 1 + leaf] = {constants[leaf]};
    for (; std::ssize(own.terms) < counts[leaf]; ++next) {
      if (next == features.size()) throw invalid("its 'leaf_features' has too few values");
      own.terms.emplace_back(features[next], coefficients[next]);
    }
  }
  return linear;
}

/// The leaves follow the splits.
void read_text_tree(Booster& booster, std::size_t number, const Section& lines) {
  const std::int64_t count = lines.indices("num_leaves", 1)[0];
  if (count < 1) throw invalid("it has {} leaves", count);
  const std::vector<double> leaves = lines.numbers("leaf_value", count);
  const std::size_t splits = leaves.size() - 1;
  const Ints features = lines.indices("split_feature", splits);
  const Ints kinds = lines.indices("decision_type", splits);
  const Ints left = lines.indices("left_child", splits);
  const Ints right = lines.indices("right_child", splits);
  const std::vector<double> thresholds = lines.numbers("threshold", splits);
  const bool has_sets =
      std::ranges::any_of(kinds, [](std::int64_t kind) { return (kind & 1) != 0; });
  const Ints bounds = has_sets ? lines.indices("cat_boundaries") : Ints();
  const Ints words = has_sets ? lines.indices("cat_threshold") : Ints();
  const auto child = [&](std::int64_t id) {
    return id < 0 ? count - 1 + ~id : id < count - 1 ? id : -1;
  };
  Booster::Tree tree;
  for (std::size_t i = 0; i < splits; ++i) {
    // The bits say: categorical, default left, and then what counts as missing.
    Booster::Fork fork =
        lightgbm_split(features[i], thresholds[i],
                       static_cast<LightGbmMissing>((kinds[i] >> 2) & 3), (kinds[i] & 2) != 0);
    if ((kinds[i] & 1) != 0) {
      fork = {.reading = Booster::Reading::truncated, .feature = features[i]};
      tree.test_members(fork, members_of_set(bounds, words, to_index(thresholds[i])));
    }
    fork.if_true = child(left[i]);
    fork.if_false = child(right[i]);
    tree.forks.push_back(fork);
  }
  for (const double value : leaves) tree.forks.push_back({.value = value});
  add_lightgbm_tree(booster, number, std::move(tree), linear_leaves(lines, leaves.size()));
}

}  // namespace

Booster read_lightgbm_text(std::string_view text) {
  std::vector<Section> sections(1);
  bool is_complete = false;
  LightGbmHeader header;
  for (std::string_view line : parts_of(text, "\r\n")) {
    constexpr std::string_view pandas = "pandas_categorical:";
    line = expr::trimmed(line);
    if (line.starts_with(pandas))
      header.pandas_categories = parse_booster_json(line.substr(pandas.size()));
    is_complete |= line == "end of trees";
    if (is_complete) continue;
    if (line.starts_with("Tree=")) sections.emplace_back();
    const std::size_t equals = line.find('=');
    sections.back().lines[line.substr(0, equals)] =
        equals == std::string_view::npos ? "" : line.substr(equals + 1);
  }
  header.trees = sections.size() - 1;
  if (!is_complete)
    throw invalid("the LightGBM model ends in {}",
                  header.trees == 0 ? "its header" : fmt::format("tree {}", header.trees - 1));
  const Section& top = sections[0];
  if (top.lines.contains("tree_sizes") && top.numbers("tree_sizes").size() != header.trees)
    throw invalid("it declares {} trees, but has {}", top.numbers("tree_sizes").size(),
                  header.trees);
  for (const std::string_view name : parts_of(top.text("feature_names"), " "))
    header.names.emplace_back(name);
  std::ranges::transform(parts_of(top.text("feature_infos"), " "), std::back_inserter(header.seen),
                         values_seen);
  header.objective = top.lines.contains("objective") ? top.text("objective") : "";
  header.targets = top.numbers("num_tree_per_iteration", 1)[0];
  header.averages = top.lines.contains("average_output");
  Booster booster = start_lightgbm(header);
  for (std::size_t i = 0; i < header.trees; ++i)
    read_numbered_tree(i, [&] { read_text_tree(booster, i, sections[i + 1]); });
  return booster;
}

}  // namespace onnx2expr::importer

#include "expr/base/text.h"
#include "importer/boosters/category_lists.h"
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

/// `info` is `none`, `[low:high]`, or categories with colons between them.
Booster::Feature described_feature(std::string_view name, std::string_view info) {
  Booster::Feature feature{std::string(name)};
  std::vector<double> values;
  for (const std::string_view part : parts_of(info == "none" ? "" : info, "[:]"))
    values.push_back(json_number(part));
  if (values.empty()) return feature;
  feature.is_categorical = !info.starts_with('[');
  feature.seen = {std::ranges::min(values), std::ranges::max(values)};
  return feature;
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
  const std::vector<double> rows = lines.lines.contains("internal_count")
                                       ? numbers_in_text(lines.text("internal_count"))
                                       : std::vector<double>();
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
    fork.rows = i < rows.size() ? static_cast<float>(rows[i]) : 0;
    fork.if_true = child(left[i]);
    fork.if_false = child(right[i]);
    tree.forks.push_back(fork);
  }
  for (const double value : leaves) tree.forks.push_back({.value = value});
  add_lightgbm_tree(booster, number, std::move(tree), linear_leaves(lines, leaves.size()));
}

struct TextFile {
  explicit TextFile(std::string_view text) {
    for (std::string_view line : parts_of(text, "\r\n")) {
      line = expr::trimmed(line);
      if (!line.empty()) read(last_line = line);
    }
  }

  void read(std::string_view line) {
    constexpr std::string_view pandas = "pandas_categorical:";
    constexpr std::string_view declaration = "[categorical_feature:";
    if (line.starts_with(pandas)) lists = parse_booster_json(line.substr(pandas.size()));
    if (line.starts_with(declaration)) categorical = line.substr(declaration.size());
    marks_its_end |= line == "end of trees";
    // Before version 2.2, nothing marks the end of the trees.
    has_all_trees |= marks_its_end || line == "feature importances:";
    if (has_all_trees) return;
    if (line.starts_with("Tree=")) sections.emplace_back();
    const std::size_t equals = line.find('=');
    sections.back().lines[line.substr(0, equals)] =
        equals == std::string_view::npos ? "" : line.substr(equals + 1);
  }

  std::vector<Booster::Feature> features() const {
    const auto names = parts_of(sections[0].text("feature_names"), " ");
    const auto infos = parts_of(sections[0].text("feature_infos"), " ");
    if (infos.size() != names.size())
      throw invalid("it describes {} of {} features", infos.size(), names.size());
    // Of a feature that was nearly constant, only the parameters say that it is categorical.
    const bool is_by_name = categorical.find("name:") != std::string_view::npos;
    const auto listed = parts_of(categorical, " ,:]");
    const std::set<std::string_view> declared(listed.begin(), listed.end());
    std::vector<Booster::Feature> all;
    for (std::size_t i = 0; i < names.size(); ++i) {
      all.push_back(described_feature(names[i], infos[i]));
      if (!all[i].seen)
        all[i].is_categorical = declared.contains(is_by_name ? names[i] : std::to_string(i));
    }
    return all;
  }

  /// Whether the last line, which only Python writes, may have been cut off.
  bool may_have_lost_lists() const {
    if (lists || !sections[0].lines.contains("tree_sizes")) return false;
    return marks_its_end ? last_line != "end of parameters"
                         : last_line.find('=') == std::string_view::npos;
  }

  std::vector<Section> sections = std::vector<Section>(1);  ///< The header, and then the trees.
  std::optional<BoosterJson> lists;
  std::string_view categorical;
  std::string_view last_line;
  bool marks_its_end = false;
  bool has_all_trees = false;
};

void refuse_lost_categories(const Booster& booster) {
  const std::vector<bool> is_used = booster.used_features();
  const std::vector<bool> may_have_had = may_have_held_codes(booster);
  for (std::size_t i = 0; i < is_used.size(); ++i) {
    if (is_used[i] && may_have_had[i])
      throw invalid(
          "the LightGBM model ends before the line that would list the categories of '{}'",
          booster.features[i].name);
  }
}

}  // namespace

Booster read_lightgbm_text(std::string_view text) {
  const TextFile file(text);
  const Section& top = file.sections[0];
  const std::size_t trees = file.sections.size() - 1;
  if (!file.has_all_trees)
    throw invalid("the LightGBM model ends in {}",
                  trees == 0 ? "its header" : fmt::format("tree {}", trees - 1));
  if (top.lines.contains("tree_sizes") && top.numbers("tree_sizes").size() != trees)
    throw invalid("it declares {} trees, but has {}", top.numbers("tree_sizes").size(), trees);
  const auto line = [&](std::string_view key) {
    return std::string(top.lines.contains(key) ? top.text(key) : "");
  };
  const char* targets =
      top.lines.contains("num_tree_per_iteration") ? "num_tree_per_iteration" : "num_class";
  Booster booster = start_lightgbm({.features = file.features(),
                                    .version = line("version"),
                                    .objective = line("objective"),
                                    .targets = top.numbers(targets, 1)[0],
                                    .averages = top.lines.contains("average_output"),
                                    .trees = trees,
                                    .pandas_categories = file.lists.value_or(nullptr)});
  for (std::size_t i = 0; i < trees; ++i)
    read_numbered_tree(i, [&] { read_text_tree(booster, i, file.sections[i + 1]); });
  if (file.may_have_lost_lists()) refuse_lost_categories(booster);
  return booster;
}

}  // namespace onnx2expr::importer

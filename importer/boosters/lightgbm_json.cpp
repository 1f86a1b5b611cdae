#include "importer/boosters/lightgbm.h"

namespace onnx2expr::importer {
namespace {

struct DumpedTree {
  /// Returns the position of the node.
  std::int64_t read(const BoosterJson& node) {
    const std::size_t position = tree.forks.size();
    tree.forks.emplace_back();
    const Booster::Fork fork = node.contains("left_child") ? split(node) : leaf(node, position);
    tree.forks[position] = fork;
    return static_cast<std::int64_t>(position);
  }

  Booster::Fork leaf(const BoosterJson& node, std::size_t position) {
    if (node.contains("leaf_const")) {
      LinearLeaf& own = linear[position] = {json_number(node.at("leaf_const"))};
      for (const BoosterJson& feature : node.at("leaf_features"))
        own.terms.emplace_back(json_integer(feature),
                               json_number(node.at("leaf_coeff").at(own.terms.size())));
    }
    return {.value = json_number(node.at("leaf_value"))};
  }

  Booster::Fork split(const BoosterJson& node) {
    Booster::Fork fork{.reading = Booster::Reading::truncated,
                       .feature = json_integer(node.at("split_feature"))};
    const BoosterJson& threshold = node.at("threshold");
    const bool default_left = json_number(node.at("default_left")) != 0;
    if (node.at("decision_type") == "==") {
      std::string members = threshold.is_string() ? threshold.get<std::string>()
                                                  : std::to_string(json_integer(threshold));
      std::ranges::replace(members, '|', ' ');
      tree.test_members(fork, numbers_in_text(members));
      fork.default_is_true = default_left;
    } else {
      const BoosterJson& missing = node.at("missing_type");
      using enum LightGbmMissing;
      fork = lightgbm_split(fork.feature, json_number(threshold),
                            missing == "Zero"  ? zero
                            : missing == "NaN" ? nan
                                               : none,
                            default_left);
    }
    fork.rows = json_rows(json_part(node, "internal_count"));
    fork.if_true = read(node.at("left_child"));
    fork.if_false = read(node.at("right_child"));
    return fork;
  }

  Booster::Tree tree;
  std::map<std::size_t, LinearLeaf> linear;
};

class LightGbmJsonReader final : public TreeReader {
 public:
  Booster finish(const BoosterJson& file) && override;

 private:
  void read(const BoosterJson& tree) override {
    dumped_.emplace_back().read(tree.at("tree_structure"));
    dumped_.back().tree.forks.shrink_to_fit();
  }

  std::vector<DumpedTree> dumped_;
};

Booster LightGbmJsonReader::finish(const BoosterJson& file) && {
  if (file.at("tree_info").size() != dumped_.size()) throw invalid("its trees are not one list");
  LightGbmHeader header{.features = {},
                        .version = file.value("version", ""),
                        .objective = file.value("objective", ""),
                        .targets = json_number(file.at("num_tree_per_iteration")),
                        .averages = file.value("average_output", false),
                        .trees = dumped_.size(),
                        .pandas_categories = file.value("pandas_categorical", BoosterJson())};
  for (const std::string& name : file.at("feature_names").get<Strings>()) {
    Booster::Feature& feature = header.features.emplace_back(name);
    if (!file.contains("feature_infos") || !file.at("feature_infos").contains(name)) continue;
    const BoosterJson& info = file.at("feature_infos").at(name);
    feature.is_categorical = !info.at("values").empty();
    feature.seen = {json_number(info.at("min_value")), json_number(info.at("max_value"))};
  }
  // Before version 3, only the trees tell which features are categorical.
  for (const DumpedTree& each : dumped_) {
    for (const Booster::Fork& fork : each.tree.forks) {
      if (fork.test == Booster::Test::member && fork.feature >= 0 &&
          fork.feature < std::ssize(header.features))
        header.features[fork.feature].is_categorical = true;
    }
  }
  Booster booster = start_lightgbm(header);
  for (std::size_t i = 0; i < dumped_.size(); ++i)
    read_numbered_tree(
        i, [&] { add_lightgbm_tree(booster, i, std::move(dumped_[i].tree), dumped_[i].linear); });
  return booster;
}

}  // namespace

std::unique_ptr<TreeReader> lightgbm_json_reader() {
  return std::make_unique<LightGbmJsonReader>();
}

}  // namespace onnx2expr::importer

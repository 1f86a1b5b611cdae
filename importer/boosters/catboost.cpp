#include <charconv>
#include "importer/boosters/formats.h"

namespace onnx2expr::importer {
namespace {

// CatBoost's own limit.
constexpr std::size_t max_oblivious_depth = 16;

class CatBoostReader {
 public:
  explicit CatBoostReader(const BoosterJson& file) : file_(file), info_(file.at("features_info")) {}

  Booster run() && {
    for (const auto& [key, what] : {std::pair("ctrs", "target statistics of categories"),
                                    std::pair("text_features", "text features"),
                                    std::pair("embedding_features", "embedding features")}) {
      if (info_.contains(key) && !info_.at(key).empty()) {
        throw unsupported("this CatBoost model has {}, which ranking expressions cannot compute",
                          what)
            .with_hint("train on numbers, and on categories that one_hot_max_size covers");
      }
    }
    read_features();
    read_objective();
    const bool is_oblivious = file_.contains("oblivious_trees");
    const BoosterJson& trees = file_.at(is_oblivious ? "oblivious_trees" : "trees");
    for (std::size_t i = 0; i < trees.size(); ++i) {
      for (target_ = 0; target_ < booster_.bases.size(); ++target_) {
        read_numbered_tree(i, [&] {
          tree_ = {.forks = {}, .target = static_cast<std::int64_t>(target_)};
          is_oblivious ? read_level(trees.at(i), 0, 0) : read_node(trees.at(i));
          booster_.add(std::move(tree_));
        });
      }
    }
    return std::move(booster_);
  }

 private:
  Booster::Feature& declare(const BoosterJson& entry) {
    const std::int64_t position = json_integer(entry.at("flat_feature_index"));
    for (const std::size_t count = checked_width("features", static_cast<double>(position) + 1);
         booster_.features.size() < count;)
      booster_.features.push_back({fmt::format("f{}", booster_.features.size())});
    if (const std::string name = entry.value("feature_id", ""); !name.empty())
      booster_.features[position].name = name;
    return booster_.features[position];
  }

  void read_features() {
    for (const BoosterJson& entry : info_.value("float_features", BoosterJson::array()))
      declare(entry);
    std::map<std::uint32_t, std::string> texts;
    for (const BoosterJson& entry : info_.value("cat_features_hash", BoosterJson::array()))
      texts[static_cast<std::uint32_t>(json_integer(entry.at("hash")))] = entry.at("value");
    for (const BoosterJson& entry : info_.value("categorical_features", BoosterJson::array())) {
      Booster::Feature& feature = declare(entry);
      for (const BoosterJson& hash : entry.value("values", BoosterJson::array())) {
        const auto text = texts.find(static_cast<std::uint32_t>(json_integer(hash)));
        if (text == texts.end()) {
          throw unsupported("the file has only hashes for the categories of '{}'", feature.name)
              .with_hint("save it with model.save_model(FILE, format='json', pool=TRAINING_POOL)");
        }
        feature.texts.push_back(text->second);
      }
      // CatBoost writes integer categories as text.
      for (const std::string& text : feature.texts) {
        std::int32_t number = 0;
        std::from_chars(text.data(), text.data() + text.size(), number);
        if (std::to_string(number) == text) feature.numbers.push_back(number);
      }
      feature.numbers.size() == feature.texts.size() ? feature.texts.clear()
                                                     : feature.numbers.clear();
    }
  }

  void read_objective() {
    using enum Booster::Link;
    const BoosterJson& scaling = file_.at("scale_and_bias");
    booster_.scale = json_number(scaling.at(0));
    booster_.bases = scaling.at(1).is_array() ? scaling.at(1).get<std::vector<double>>()
                                              : std::vector{json_number(scaling.at(1))};
    if (booster_.bases.empty()) booster_.bases = {0};
    checked_width("targets", static_cast<double>(booster_.bases.size()));
    booster_.objective =
        file_.value(BoosterJson::json_pointer("/model_info/params/loss_function/type"), "RMSE");
    booster_.link = link_of(
        booster_.objective,
        {{"RMSE MAE MAPE Quantile MultiQuantile Expectile Huber Lq LogCosh LogLinQuantile Cox "
          "MultiRMSE MultiRMSEWithMissingValues YetiRank YetiRankPairwise PairLogit "
          "PairLogitPairwise QueryRMSE QuerySoftMax QueryCrossEntropy GroupQuantile LambdaMart "
          "StochasticFilter StochasticRank PythonUserDefinedPerObject",
          identity},
         {"Logloss CrossEntropy Focal MultiClassOneVsAll MultiLogloss MultiCrossEntropy", sigmoid},
         {"Poisson Tweedie", exp},
         {"MultiClass", softmax}});
  }

  /// Puts the fork for `split` at `position`, and returns that.
  std::int64_t put_split(std::int64_t position, const BoosterJson& split, std::int64_t failed,
                         std::int64_t passed) {
    const bool is_number = split.at("split_type") == "FloatFeature";
    const BoosterJson& entry =
        info_.at(is_number ? "float_features" : "categorical_features")
            .at(json_integer(split.at(is_number ? "float_feature_index" : "cat_feature_index")));
    Booster::Fork fork{.test = Booster::Test::at_most,
                       .feature = json_integer(entry.at("flat_feature_index")),
                       .if_true = failed,
                       .if_false = passed};
    if (is_number) {
      fork.value = static_cast<float>(json_number(split.at("border")));
      fork.missing_is_true = entry.value("nan_value_treatment", "") != "AsTrue";
    } else {
      const BoosterJson& hashes = entry.at("values");
      const auto found = std::ranges::find(hashes, json_integer(split.at("value")), json_integer);
      tree_.test_members(fork, {static_cast<double>(found - hashes.begin())});
      std::swap(fork.if_true, fork.if_false);
    }
    tree_.forks[position] = fork;
    return position;
  }

  std::int64_t put_leaf(double value) {
    tree_.forks.push_back({.value = value});
    return std::ssize(tree_.forks) - 1;
  }

  /// Each split of an oblivious tree gives one bit of the number of the leaf.
  std::int64_t read_level(const BoosterJson& tree, std::size_t level, std::size_t leaf) {
    const BoosterJson& splits = tree.at("splits");
    const BoosterJson& scores = tree.at("leaf_values");
    if (splits.size() > max_oblivious_depth || scores.size() != booster_.bases.size()
                                                                    << splits.size())
      throw invalid("it has {} scores for {} levels", scores.size(), splits.size());
    if (level == splits.size())
      return put_leaf(json_number(scores.at((leaf * booster_.bases.size()) + target_)));
    const std::int64_t position = put_leaf(0);
    const std::int64_t failed = read_level(tree, level + 1, leaf);
    return put_split(position, splits.at(level), failed,
                     read_level(tree, level + 1, leaf | (std::size_t{1} << level)));
  }

  std::int64_t read_node(const BoosterJson& node) {
    if (!node.contains("split")) {
      const BoosterJson& score = node.at("value");
      return put_leaf(json_number(score.is_array() ? score.at(target_) : score));
    }
    const std::int64_t position = put_leaf(0);
    const std::int64_t failed = read_node(node.at("left"));
    return put_split(position, node.at("split"), failed, read_node(node.at("right")));
  }

  const BoosterJson& file_;
  const BoosterJson& info_;
  Booster booster_{Booster::Library::catboost};
  Booster::Tree tree_;
  std::size_t target_ = 0;
};

}  // namespace

Booster read_catboost(const BoosterJson& file) { return CatBoostReader(file).run(); }

}  // namespace onnx2expr::importer

#include <numeric>
#include <regex>
#include <set>

#include "expr/mapped/forms.h"
#include "importer/boosters/catboost_statistics.h"
#include "importer/data/scalar.h"

namespace onnx2expr::importer {
namespace {

// CatBoost's own limit.
constexpr std::size_t max_oblivious_depth = 16;
const std::vector<double> newest_catboost = {1, 2};

/// Empty if the file names none, or several. `sum_models` moves it out of the parameters, and
/// puts the number of each model before that model's own.
std::string loss_of(const BoosterJson& info) {
  const BoosterJson::json_pointer type("/loss_function/type");
  if (json_part(info, "params").contains(type)) return info.at("params").at(type);
  if (info.contains("loss_function"))
    return parse_booster_json(info.at("loss_function").get<std::string>()).at("type");
  std::set<std::string> losses;
  for (const auto& [key, value] : info.items()) {
    if (key.ends_with(":params")) losses.insert(value.contains(type) ? value.at(type) : "");
  }
  return losses.size() == 1 ? *losses.begin() : "";
}

Booster::Link link_of_loss(const std::string& loss) {
  using enum Booster::Link;
  return link_of(
      loss,
      {{"RMSE MAE MAPE RMSPE Quantile MultiQuantile Expectile Huber Lq LogCosh LogLinQuantile Cox "
        "SurvivalAft MultiRMSE MultiRMSEWithMissingValues YetiRank YetiRankPairwise PairLogit "
        "PairLogitPairwise QueryRMSE QuerySoftMax QueryCrossEntropy GroupQuantile LambdaMart "
        "StochasticFilter StochasticRank",
        identity},
       {"Logloss CrossEntropy Focal MultiClassOneVsAll MultiLogloss MultiCrossEntropy", sigmoid},
       {"Poisson Tweedie", exp},
       {"MultiClass", softmax},
       {"RMSEWithUncertainty", mean_and_variance}});
}

/// Whether training may have counted one kind of statistic against several divisions of its
/// targets.
bool may_count_several_ways(const BoosterJson& info, const std::string& loss) {
  static const std::regex several_targets(
      "Multi(RMSE|Logloss|CrossEntropy|Target|Regression)|SurvivalAft");
  bool found = std::regex_search(loss, several_targets);
  const auto look_at = [&](const BoosterJson& descriptions) {
    std::set<std::string> types;
    for (const BoosterJson& each : descriptions) found |= !types.insert(each.at("ctr_type")).second;
  };
  for (const auto& [key, value] : info.items()) {
    if (!key.ends_with("params")) continue;
    const BoosterJson& settings = json_part(value, "cat_feature_params");
    look_at(json_part(settings, "simple_ctrs"));
    look_at(json_part(settings, "combinations_ctrs"));
    std::ranges::for_each(json_part(settings, "per_feature_ctrs"), look_at);
  }
  return found;
}

/// The JSON names a table without that division, so each overwrites the one before.
void refuse_lost_tables(const BoosterJson& statistics) {
  std::set<std::string> tables;
  for (const BoosterJson& each : statistics) {
    if (each.at("ctr_type") == "Counter" || each.at("ctr_type") == "FeatureFreq" ||
        tables.insert(each.at("identifier")).second)
      continue;
    throw unsupported(
        "CatBoost's JSON keeps the statistics of only one target, and this model has several")
        .with_hint("train with simple_ctr='Counter' and combinations_ctr='Counter'");
  }
}

class CatBoostReader {
 public:
  explicit CatBoostReader(const BoosterJson& file)
      : file_(file),
        info_(file.at("features_info")),
        model_info_(json_part(file, "model_info")),
        features_(info_, booster_) {}

  Booster run() && {
    for (const auto& [key, what] : {std::pair("text_features", "text features"),
                                    std::pair("embedding_features", "embedding features")}) {
      if (json_part(info_, key).empty()) continue;
      throw unsupported("this CatBoost model has {}, which ranking expressions cannot compute",
                        what)
          .with_hint("train on numbers and categories");
    }
    read_version();
    read_objective();
    if (may_count_several_ways(model_info_, booster_.objective))
      refuse_lost_tables(json_part(info_, "ctrs"));
    booster_.statistics = read_statistics(file_, features_);
    number_borders();
    const bool is_oblivious = file_.contains("oblivious_trees");
    const BoosterJson& trees = file_.at(is_oblivious ? "oblivious_trees" : "trees");
    for (std::size_t i = 0; i < trees.size(); ++i) {
      for (dimension_ = 0; dimension_ < targets_.size(); ++dimension_) {
        read_numbered_tree(i, [&] {
          tree_ = {.forks = {}, .target = targets_[dimension_]};
          is_oblivious ? read_oblivious(trees.at(i)) : read_node(trees.at(i));
          booster_.add(std::move(tree_));
        });
      }
    }
    features_.choose_types();
    return std::move(booster_);
  }

 private:
  void read_version() {
    if (!model_info_.contains("catboost_version_info")) return;
    const std::string text = model_info_.at("catboost_version_info");
    static const std::regex tag(R"(tags/v(\d{1,4})\.(\d{1,4}))");
    if (std::smatch match; std::regex_search(text, match, tag))
      note_version(booster_, {std::stod(match[1]), std::stod(match[2])}, newest_catboost);
  }

  void read_objective() {
    const BoosterJson& scaling = file_.at("scale_and_bias");
    booster_.scale = json_number(scaling.at(0));
    booster_.bases = scaling.at(1).is_array() ? scaling.at(1).get<std::vector<double>>()
                                              : std::vector{json_number(scaling.at(1))};
    if (booster_.bases.empty()) booster_.bases = {0};
    targets_.resize(checked_width("targets", static_cast<double>(booster_.bases.size())));
    std::iota(targets_.begin(), targets_.end(), 0);
    booster_.link = link_of_loss(booster_.objective = loss_of(model_info_));
    const bool has_one_for_each = booster_.objective.starts_with("MultiClass");
    if (model_info_.contains("class_params") && (has_one_for_each || targets_.size() == 1))
      read_classes(model_info_.at("class_params"), has_one_for_each);
  }

  /// The trees have no dimension for a class that was declared, but that training did not see.
  void read_classes(const BoosterJson& classes, bool has_one_for_each) {
    Strings labels;
    std::ranges::transform(json_part(classes, "class_names"), std::back_inserter(labels),
                           json_label);
    const BoosterJson& seen = json_part(classes, "class_to_label");
    if (labels.empty() && classes.value("classes_count", 0) > 0)
      labels = expr::numbered_labels(static_cast<std::int64_t>(
          checked_width("classes", json_number(classes.at("classes_count")))));
    if (has_one_for_each && labels.size() > targets_.size() && seen.size() == targets_.size()) {
      std::vector<double> bases(labels.size(), -infinity);
      for (std::size_t i = 0; i < targets_.size(); ++i) {
        targets_[i] = json_integer(seen.at(i));
        if (targets_[i] < 0 || targets_[i] >= std::ssize(bases))
          throw invalid("it has the class {} of {}", targets_[i], bases.size());
        bases[targets_[i]] = booster_.bases[i];
      }
      booster_.bases = std::move(bases);
    }
    if (labels.empty()) std::ranges::transform(seen, std::back_inserter(labels), json_label);
    if (labels.size() == (has_one_for_each ? booster_.bases.size() : 2))
      booster_.facts.classes = as_labels(labels);
  }

  /// A split names a statistic only by a number, which counts the borders of the numbers, then the
  /// categories that are tested one by one, and then the borders of the statistics.
  void number_borders() {
    std::size_t number = 0;
    for (const auto& [kind, tests] :
         {std::pair("float_features", "borders"), {"categorical_features", "values"}}) {
      for (const BoosterJson& entry : json_part(info_, kind))
        number += json_part(entry, tests).size();
    }
    std::int64_t feature = std::ssize(booster_.features);
    for (const BoosterJson& entry : json_part(info_, "ctrs")) {
      for (double bin = 0; const BoosterJson& border : entry.at("borders"))
        borders_[number++] = {feature, bin++, json_float(border)};
      ++feature;
    }
  }

  /// A fork without its children, whose test holds where CatBoost's bit is 0.
  Booster::Fork fork_for(const BoosterJson& split) {
    using enum Statistics::Condition::Kind;
    if (split.at("split_type") == "OnlineCtr") {
      const auto border = borders_.find(json_integer(split.at("split_index")));
      if (border == borders_.end() || border->second.value != json_float(split.at("border")))
        throw invalid("it tests a statistic that the file does not have");
      return {.test = Booster::Test::at_most,
              .feature = border->second.feature,
              .value = border->second.bin + 0.5};
    }
    const Statistics::Condition condition = features_.condition_of(split);
    Booster::Fork fork{.test = Booster::Test::at_most,
                       .missing_is_true = condition.kind == above,
                       .feature = condition.feature,
                       .value = condition.value};
    if (condition.kind == equal) tree_.test_members(fork, {condition.value});
    return fork;
  }

  std::int64_t put_split(std::int64_t position, Booster::Fork fork, std::int64_t if_zero,
                         std::int64_t if_one) {
    const bool is_reversed = fork.test == Booster::Test::member;
    fork.if_true = is_reversed ? if_one : if_zero;
    fork.if_false = is_reversed ? if_zero : if_one;
    fork.rows = tree_.forks[if_zero].rows + tree_.forks[if_one].rows;
    tree_.forks[position] = fork;
    return position;
  }

  std::int64_t put_leaf(double value, float rows = 0) {
    tree_.forks.push_back({.value = value, .rows = rows});
    return std::ssize(tree_.forks) - 1;
  }

  /// Each split of an oblivious tree gives one bit of the number of the leaf.
  std::int64_t read_oblivious(const BoosterJson& tree) {
    const BoosterJson& splits = tree.at("splits");
    const BoosterJson& scores = tree.at("leaf_values");
    if (splits.size() > max_oblivious_depth || scores.size() != targets_.size() << splits.size())
      throw invalid("it has {} scores for {} levels", scores.size(), splits.size());
    const BoosterJson& weights = json_part(tree, "leaf_weights");
    std::vector<Booster::Fork> levels;
    for (const BoosterJson& split : splits) levels.push_back(fork_for(split));
    const auto read = [&](const auto& self, std::size_t level, std::size_t leaf) -> std::int64_t {
      if (level == levels.size())
        return put_leaf(json_number(scores.at((leaf * targets_.size()) + dimension_)),
                        json_rows(weights, leaf));
      const std::int64_t position = put_leaf(0);
      const std::int64_t if_zero = self(self, level + 1, leaf);
      return put_split(position, levels[level], if_zero,
                       self(self, level + 1, leaf | (std::size_t{1} << level)));
    };
    return read(read, 0, 0);
  }

  std::int64_t read_node(const BoosterJson& node) {
    if (!node.contains("split")) {
      const BoosterJson& score = node.at("value");
      return put_leaf(json_number(score.is_array() ? score.at(dimension_) : score),
                      json_rows(json_part(node, "weight")));
    }
    const std::int64_t position = put_leaf(0);
    const Booster::Fork fork = fork_for(node.at("split"));
    const std::int64_t if_zero = read_node(node.at("left"));
    return put_split(position, fork, if_zero, read_node(node.at("right")));
  }

  struct Border {
    std::int64_t feature;
    double bin;  ///< The last one below it.
    double value;
  };

  const BoosterJson& file_;
  const BoosterJson& info_;
  const BoosterJson& model_info_;
  Booster booster_{Booster::Library::catboost};
  CatBoostFeatures features_;
  std::map<std::size_t, Border> borders_;
  Ints targets_;  ///< For each dimension of a leaf.
  Booster::Tree tree_;
  std::size_t dimension_ = 0;
};

}  // namespace

Booster read_catboost(const BoosterJson& file) { return CatBoostReader(file).run(); }

}  // namespace onnx2expr::importer

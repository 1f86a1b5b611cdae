#include <charconv>
#include <cmath>
#include "importer/boosters/formats.h"

namespace onnx2expr::importer {
namespace {

double as_single(const BoosterJson& value) { return static_cast<float>(json_number(value)); }

/// Since version 3.1, the file has the categories of a data frame.
void read_encoding(const BoosterJson& encoding, Booster::Feature& feature) {
  const BoosterJson& values = encoding.at("values");
  if (!encoding.contains("offsets")) {
    std::ranges::transform(values, std::back_inserter(feature.numbers), json_number);
    return;
  }
  std::string bytes;
  for (const BoosterJson& byte : values) bytes += static_cast<char>(json_integer(byte));
  if (std::ranges::any_of(bytes, [](unsigned char c) { return c > 127; })) {
    throw unsupported(
        "the categories of '{}' are not ASCII, and XGBoost cuts such texts in the wrong places",
        feature.name)
        .with_hint("train with integer codes for them");
  }
  const BoosterJson& offsets = encoding.at("offsets");
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const std::int64_t start = json_integer(offsets.at(i - 1));
    if (start < 0 || start > std::ssize(bytes))
      throw invalid("the categories of '{}' are cut off", feature.name);
    feature.texts.push_back(bytes.substr(start, json_integer(offsets.at(i)) - start));
  }
}

/// The base score is a prediction, so it goes back through the link.
void read_xgboost_objective(const BoosterJson& learner, Booster& booster) {
  using enum Booster::Link;
  booster.objective = learner.at("objective").at("name");
  booster.link = link_of(
      booster.objective,
      {{"reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
        "reg:quantileerror binary:logitraw rank:pairwise rank:ndcg rank:map",
        identity},
       {"reg:logistic binary:logistic", sigmoid},
       {"count:poisson reg:gamma reg:tweedie survival:cox survival:aft", exp},
       {"multi:softprob", softmax},
       {"multi:softmax", best_class},
       {"binary:hinge", step}});
  const std::vector<double> scores =
      numbers_in_text(learner.at("learner_model_param").at("base_score").get<std::string>());
  if (scores.size() != 1 && scores.size() != booster.bases.size())
    throw invalid("it has {} base scores for {} targets", scores.size(), booster.bases.size());
  for (std::size_t i = 0; i < booster.bases.size(); ++i) {
    const double score = static_cast<float>(scores[i % scores.size()]);
    booster.bases[i] = booster.link == sigmoid ? std::log(score / (1 - score))
                       : booster.link == exp   ? std::log(score)
                                               : score;
    if (!std::isfinite(booster.bases[i]))
      throw invalid("its base score {} does not suit {}", score, booster.objective);
  }
}

/// After early stopping, an estimator predicts with the best rounds, and a booster with all.
std::size_t trees_to_use(const BoosterJson& learner, const BoosterJson& model, Booster& booster) {
  const std::size_t all = model.at("trees").size();
  const BoosterJson attributes = learner.value("attributes", BoosterJson::object());
  if (!attributes.contains("best_iteration")) return all;
  const std::int64_t rounds = json_integer(attributes.at("best_iteration")) + 1;
  const std::int64_t each =
      std::ssize(booster.bases) *
      json_integer(model.at("gbtree_model_param").value("num_parallel_tree", BoosterJson(1)));
  const double best =
      model.contains("iteration_indptr") && rounds < std::ssize(model.at("iteration_indptr"))
          ? json_number(model.at("iteration_indptr").at(rounds))
          : static_cast<double>(rounds) * static_cast<double>(each);
  if (!(best >= 1 && best < static_cast<double>(all))) return all;
  const bool is_estimator = attributes.contains("scikit_learn");
  booster.notes.push_back(is_estimator
                              ? fmt::format("training stopped early, so like the estimator's "
                                            "predict this takes the first {} of {} trees",
                                            best, all)
                              : fmt::format("training stopped early, but like Booster.predict this "
                                            "takes all {} trees; for the best, save booster[:{}]",
                                            all, rounds));
  return is_estimator ? static_cast<std::size_t>(best) : all;
}

/// For one column of leaves that have `width`.
Booster::Tree saved_tree(const BoosterJson& saved, std::int64_t column, std::int64_t width,
                         double weight) {
  const BoosterJson& left = saved.at("left_children");
  const BoosterJson& right = saved.at("right_children");
  const BoosterJson& conditions = saved.at("split_conditions");
  const BoosterJson& features = saved.at("split_indices");
  const BoosterJson& defaults = saved.at("default_left");
  const auto leaf_score = [&](std::size_t node) {
    if (width == 1) return as_single(conditions.at(node));
    // Since version 3.2, a leaf's right child is its place among the leaves.
    const bool has_own = saved.contains("leaf_weights");
    const std::size_t place = has_own ? json_integer(right.at(node)) : node;
    return as_single(
        saved.at(has_own ? "leaf_weights" : "base_weights").at((place * width) + column));
  };
  Booster::Tree tree;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (json_integer(left.at(i)) == -1) {
      tree.forks.push_back({.value = leaf_score(i) * weight});
      continue;
    }
    const bool default_left = json_number(defaults.at(i)) != 0;
    tree.forks.push_back({Booster::Test::less, Booster::Reading::plain, default_left, default_left,
                          json_integer(features.at(i)), json_integer(left.at(i)),
                          json_integer(right.at(i)), as_single(conditions.at(i))});
  }
  for (std::size_t set = 0;
       const BoosterJson& node : saved.value("categories_nodes", BoosterJson::array())) {
    const std::int64_t index = json_integer(node);
    if (index < 0 || index >= std::ssize(tree.forks))
      throw invalid("its categories are of the node {}, which it lacks", index);
    const std::int64_t first = json_integer(saved.at("categories_segments").at(set));
    std::vector<double> members;
    for (std::int64_t k = 0, count = json_integer(saved.at("categories_sizes").at(set++));
         k < count; ++k)
      members.push_back(json_number(saved.at("categories").at(first + k)));
    Booster::Fork& fork = tree.forks[index];
    if (fork.test != Booster::Test::less) continue;
    // The members go to the right.
    tree.test_members(fork, std::move(members));
    std::swap(fork.if_true, fork.if_false);
    fork.default_is_true = fork.missing_is_true = !fork.missing_is_true;
    fork.reading = Booster::Reading::floored;
  }
  return tree;
}

/// Returns the position of the node.
std::int64_t read_dumped_node(const BoosterJson& node, Booster::Tree& tree, Booster& booster,
                              std::map<std::string, std::int64_t>& positions) {
  const std::int64_t position = std::ssize(tree.forks);
  tree.forks.push_back({.value = node.contains("leaf") ? as_single(node.at("leaf")) : 0});
  if (node.contains("leaf")) return position;
  const BoosterJson& split = node.at("split");
  const std::string name =
      split.is_string() ? split.get<std::string>() : std::to_string(json_integer(split));
  const auto [known, is_new] = positions.try_emplace(name, std::ssize(booster.features));
  if (is_new) booster.features.push_back({name});
  if (!node.contains("split_condition"))
    throw unsupported("'{}' is an indicator, whose threshold the dump leaves out", name)
        .with_hint("save the model with save_model");
  const bool missing_is_yes = json_integer(node.at("missing")) == json_integer(node.at("yes"));
  Booster::Fork fork{Booster::Test::less, Booster::Reading::plain, missing_is_yes, missing_is_yes,
                     known->second};
  if (const BoosterJson& condition = node.at("split_condition"); condition.is_array()) {
    tree.test_members(fork, condition);
    fork.reading = Booster::Reading::floored;
  } else {
    fork.value = as_single(condition);
  }
  const BoosterJson& children = node.at("children");
  const std::size_t yes =
      json_integer(children.at(0).at("nodeid")) == json_integer(node.at("yes")) ? 0 : 1;
  if (json_integer(children.at(yes).at("nodeid")) != json_integer(node.at("yes")) ||
      json_integer(children.at(1 - yes).at("nodeid")) != json_integer(node.at("no")))
    throw invalid("the children of a node are not those that it names");
  fork.if_true = read_dumped_node(children.at(yes), tree, booster, positions);
  fork.if_false = read_dumped_node(children.at(1 - yes), tree, booster, positions);
  tree.forks[position] = fork;
  return position;
}

/// A dump's features are met in the order of its splits. If they are called `f0`, `f1`, ... or just
/// by numbers, this gives each the position that it had in training, and returns true.
bool put_in_order(Booster& booster) {
  const std::string prefix = booster.features[0].name.starts_with('f') ? "f" : "";
  Ints positions;
  for (const auto& [name, texts, numbers] : booster.features) {
    std::int64_t position = -1;
    std::from_chars(name.data() + std::min(prefix.size(), name.size()), name.data() + name.size(),
                    position);
    if (position < 0 || position >= max_booster_width || name != prefix + std::to_string(position))
      return false;
    positions.push_back(position);
  }
  booster.features.resize(std::ranges::max(positions) + 1);
  for (std::size_t i = 0; i < booster.features.size(); ++i)
    booster.features[i].name = prefix + std::to_string(i);
  for (Booster::Tree& tree : booster.trees) {
    for (Booster::Fork& fork : tree.forks) fork.feature = positions[fork.feature];
  }
  return true;
}

}  // namespace

Booster read_xgboost_model(const BoosterJson& file) {
  const BoosterJson& learner = file.at("learner");
  if (!learner.contains("gradient_booster")) throw invalid("this XGBoost model has no booster");
  const BoosterJson& outer = learner.at("gradient_booster");
  if (outer.at("name") == "gblinear")
    throw unsupported("this XGBoost model is linear, and has no trees")
        .with_hint("export it to ONNX with onnxmltools");
  const BoosterJson& model = (outer.contains("gbtree") ? outer.at("gbtree") : outer).at("model");
  const BoosterJson& sizes = learner.at("learner_model_param");
  Booster booster{Booster::Library::xgboost};
  const Strings names = learner.value("feature_names", Strings());
  booster.features.resize(checked_width("features", json_number(sizes.at("num_feature"))));
  for (std::size_t i = 0; i < booster.features.size(); ++i) {
    booster.features[i].name = i < names.size() ? names[i] : fmt::format("f{}", i);
    if (model.contains("cats") && i < model.at("cats").at("enc").size())
      read_encoding(model.at("cats").at("enc").at(i), booster.features[i]);
  }
  const double targets = std::max(json_number(sizes.at("num_class")),
                                  json_number(sizes.value("num_target", BoosterJson(1))));
  booster.bases.resize(checked_width("targets", targets));
  read_xgboost_objective(learner, booster);
  const BoosterJson& weights =
      (outer.contains("weight_drop") ? outer : model).value("weight_drop", BoosterJson());
  for (std::size_t i = 0, count = trees_to_use(learner, model, booster); i < count; ++i) {
    read_numbered_tree(i, [&] {
      const BoosterJson& saved = model.at("trees").at(i);
      const std::int64_t width =
          std::max<std::int64_t>(json_integer(saved.at("tree_param").at("size_leaf_vector")), 1);
      for (std::int64_t column = 0; column < width; ++column) {
        Booster::Tree tree =
            saved_tree(saved, column, width, weights.empty() ? 1 : json_number(weights.at(i)));
        tree.target = json_integer(model.at("tree_info").at(i)) + column;
        booster.add(std::move(tree));
      }
    });
  }
  return booster;
}

Booster read_xgboost_dump(const BoosterJson& file) {
  Booster booster{Booster::Library::xgboost};
  booster.notes = {
      "a dump of XGBoost's trees has no objective, base score or classes, so the prediction is the "
      "sum of all trees; save_model keeps those"};
  std::map<std::string, std::int64_t> positions;
  for (std::size_t i = 0; i < file.size(); ++i) {
    read_numbered_tree(i, [&] {
      Booster::Tree tree;
      // Python's get_dump gives each tree as a string.
      if (file[i].is_string())
        read_dumped_node(parse_booster_json(file[i].get<std::string>()), tree, booster, positions);
      else
        read_dumped_node(file[i], tree, booster, positions);
      booster.add(std::move(tree));
    });
  }
  if (booster.features.empty()) booster.features.push_back({"f0"});
  booster.has_all_columns = false;
  booster.has_column_order = put_in_order(booster);
  return booster;
}

}  // namespace onnx2expr::importer

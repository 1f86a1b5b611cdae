#include <simdjson.h>
#include <cmath>
#include "importer/boosters/formats.h"

namespace onnx2expr::importer {
namespace {

const std::vector<double> newest_xgboost = {3, 4};

/// It stores an unsigned integer as the signed one of the same size.
std::string integer_label(const BoosterJson& value, std::int64_t type) {
  const std::map<std::int64_t, int> unsigned_bits = {{10, 8}, {12, 16}, {14, 32}};
  const auto bits = unsigned_bits.find(type);
  if (bits == unsigned_bits.end() || value >= 0) return json_label(value);
  return std::to_string(json_integer(value) + (std::int64_t{1} << bits->second));
}

/// Since version 3.1, the file has the categories of a data frame. Before 3.4, it cuts texts that
/// are not ASCII in the wrong places, so those count as left out.
Categories encoded_categories(const BoosterJson& encoding, bool knows_utf8) {
  const BoosterJson& values = encoding.at("values");
  Categories categories{{}, encoding.contains("offsets")};
  if (!categories.are_texts) {
    for (const BoosterJson& value : values)
      categories.labels.push_back(integer_label(value, encoding.value("type", 0)));
    return categories;
  }
  std::string bytes;
  for (const BoosterJson& byte : values) bytes += static_cast<char>(json_integer(byte));
  if (!knows_utf8 && std::ranges::any_of(bytes, [](unsigned char c) { return c > 127; })) return {};
  const BoosterJson& offsets = encoding.at("offsets");
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const std::int64_t start = json_integer(offsets.at(i - 1));
    if (start < 0 || start > std::ssize(bytes)) throw invalid("its categories are cut off");
    categories.labels.push_back(bytes.substr(start, json_integer(offsets.at(i)) - start));
    if (!simdjson::validate_utf8(categories.labels.back())) return {};
  }
  return categories;
}

void read_xgboost_features(const BoosterJson& learner, const BoosterJson& model, bool knows_utf8,
                           Booster& booster) {
  const BoosterJson& names = json_part(learner, "feature_names");
  const BoosterJson& types = json_part(learner, "feature_types");
  const BoosterJson& encodings = json_part(json_part(model, "cats"), "enc");
  booster.features.resize(
      checked_width("features", json_number(learner.at("learner_model_param").at("num_feature"))));
  for (std::size_t i = 0; Booster::Feature& feature : booster.features) {
    feature.name = i < names.size() ? names.at(i).get<std::string>() : fmt::format("f{}", i);
    if (i < encodings.size()) feature.categories = encoded_categories(encodings.at(i), knows_utf8);
    feature.is_categorical = i < types.size() && types.at(i) == "c";
    ++i;
  }
}

/// The base score is a prediction, so it goes back through the link.
double base_margin(Booster::Link link, double score, std::optional<double> previous) {
  if (link == Booster::Link::sigmoid) return std::log(score / (1 - score));
  if (link == Booster::Link::exp) return std::log(score);
  if (link != Booster::Link::growing || !previous) return score;
  const double gap = std::max(score - *previous - least_gap, least_gap);
  return gap + std::log(-std::expm1(-gap));
}

void read_xgboost_objective(const BoosterJson& learner, bool sorts_quantiles, Booster& booster) {
  using enum Booster::Link;
  booster.objective = learner.at("objective").at("name");
  booster.link = link_of(
      booster.objective,
      {{"reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
        "binary:logitraw rank:pairwise rank:ndcg rank:map",
        identity},
       {"reg:quantileerror", sorts_quantiles ? sorted : identity},
       {"reg:expectileerror", growing},
       {"reg:logistic binary:logistic", sigmoid},
       {"count:poisson reg:gamma reg:tweedie survival:cox survival:aft", exp},
       {"multi:softprob multi:softmax", softmax},
       {"binary:hinge", step}});
  if (booster.link == unknown) {
    throw unsupported("the objective '{}' is not known, and so neither is what its base score adds",
                      booster.objective)
        .with_hint("save the trees with dump_model(FILE, dump_format='json'), and add --classes");
  }
  std::vector<double> scores =
      numbers_in_text(learner.at("learner_model_param").at("base_score").get<std::string>());
  if (scores.size() != 1 && scores.size() != booster.bases.size())
    throw invalid("it has {} base scores for {} targets", scores.size(), booster.bases.size());
  std::optional<double> previous;
  for (std::size_t i = 0; i < booster.bases.size(); ++i) {
    const double score = static_cast<float>(scores[i % scores.size()]);
    booster.bases[i] = base_margin(booster.link, score, std::exchange(previous, score));
    if (!std::isfinite(booster.bases[i]))
      throw invalid("its base score {} does not suit {}", score, booster.objective);
  }
}

/// Before version 2, an estimator saves its classes.
void read_estimators_classes(const BoosterJson& learner, Booster& booster) {
  const BoosterJson& attributes = json_part(learner, "attributes");
  if (!attributes.contains("scikit_learn")) return;
  const auto saved =
      BoosterJson::parse(attributes.at("scikit_learn").get<std::string>(), nullptr, false);
  Strings labels;
  std::ranges::transform(json_part(saved, "classes_"), std::back_inserter(labels), json_label);
  const bool is_for_each = booster.link == Booster::Link::softmax;
  if (is_for_each ? labels.size() == booster.bases.size()
                  : labels.size() == 2 && booster.bases.size() == 1)
    booster.facts.classes = as_labels(labels);
}

/// The biases follow the weights. Every target starts from the first base score.
void read_linear_model(const BoosterJson& model, Booster& booster) {
  const BoosterJson& weights = model.at("weights");
  const std::size_t count = booster.features.size() * booster.bases.size();
  if (weights.size() != count + booster.bases.size())
    throw invalid("it has {} weights for {} features", weights.size(), booster.features.size());
  for (std::size_t i = 0; i < count; ++i) booster.weights.push_back(json_float(weights.at(i)));
  const double first = booster.bases[0];
  for (std::size_t i = 0; i < booster.bases.size(); ++i)
    booster.bases[i] = first + json_float(weights.at(count + i));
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
  booster.facts.notes.push_back(
      is_estimator
          ? fmt::format("training stopped early, so like the estimator's predict this takes the "
                        "first {} of {} trees",
                        best, all)
          : fmt::format("training stopped early, but like Booster.predict this takes all {} trees; "
                        "for the best, run "
                        "m = xgboost.XGBRegressor(); m.load_model(FILE); m.save_model(FILE)",
                        all));
  return is_estimator ? static_cast<std::size_t>(best) : all;
}

/// For one column of leaves that have `width`.
Booster::Tree saved_tree(const BoosterJson& saved, std::int64_t column, std::int64_t width) {
  const BoosterJson& left = saved.at("left_children");
  const BoosterJson& right = saved.at("right_children");
  const BoosterJson& conditions = saved.at("split_conditions");
  const BoosterJson& features = saved.at("split_indices");
  const BoosterJson& defaults = saved.at("default_left");
  const BoosterJson& rows = json_part(saved, "sum_hessian");
  const auto leaf_score = [&](std::size_t node) {
    if (width == 1) return json_float(conditions.at(node));
    // Since version 3.2, a leaf's right child is its place among the leaves.
    const bool has_own = saved.contains("leaf_weights");
    const std::size_t place = has_own ? json_integer(right.at(node)) : node;
    return json_float(
        saved.at(has_own ? "leaf_weights" : "base_weights").at((place * width) + column));
  };
  Booster::Tree tree;
  tree.forks.reserve(left.size());
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (json_integer(left.at(i)) == -1) {
      tree.forks.push_back({.value = leaf_score(i)});
      continue;
    }
    const bool default_left = json_number(defaults.at(i)) != 0;
    tree.forks.push_back({Booster::Test::less, Booster::Reading::plain, default_left, default_left,
                          json_integer(features.at(i)), json_integer(left.at(i)),
                          json_integer(right.at(i)), json_float(conditions.at(i)),
                          json_rows(rows, i)});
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

/// One for each column of a tree's leaves.
using Columns = std::vector<Booster::Tree>;

void add_saved_trees(std::vector<Columns> saved, const BoosterJson& learner,
                     const BoosterJson& model, const BoosterJson& weights, Booster& booster) {
  if (model.at("trees").size() != saved.size()) throw invalid("its trees are not one list");
  for (std::size_t i = 0, count = trees_to_use(learner, model, booster); i < count; ++i) {
    read_numbered_tree(i, [&] {
      const double weight = weights.empty() ? 1 : json_number(weights.at(i));
      for (std::int64_t target = json_integer(model.at("tree_info").at(i));
           Booster::Tree& tree : saved[i]) {
        for (Booster::Fork& fork : tree.forks)
          fork.value *= fork.test == Booster::Test::leaf ? weight : 1;
        tree.target = target++;
        booster.add(std::move(tree));
      }
    });
  }
}

/// Before version 1.6, only the trees tell which features are categorical.
void mark_bare_codes(Booster& booster) {
  for (const Booster::Tree& tree : booster.trees) {
    for (const Booster::Fork& fork : tree.forks) {
      if (fork.test == Booster::Test::member && fork.feature >= 0 &&
          fork.feature < std::ssize(booster.features))
        booster.features[fork.feature].is_categorical = true;
    }
  }
  for (Booster::Feature& feature : booster.features)
    feature.has_only_codes = feature.is_categorical && feature.categories.labels.empty();
}

class XgboostModelReader final : public TreeReader {
 public:
  Booster finish(const BoosterJson& file) && override;

 private:
  void read(const BoosterJson& tree) override {
    const std::int64_t width =
        std::max<std::int64_t>(json_integer(tree.at("tree_param").at("size_leaf_vector")), 1);
    checked_width("targets", static_cast<double>(width));
    Columns& columns = saved_.emplace_back();
    while (std::ssize(columns) < width)
      columns.push_back(saved_tree(tree, std::ssize(columns), width));
  }

  std::vector<Columns> saved_;
};

Booster XgboostModelReader::finish(const BoosterJson& file) && {
  const BoosterJson& learner = file.at("learner");
  if (!learner.contains("gradient_booster")) throw invalid("this XGBoost model has no booster");
  const BoosterJson& outer = learner.at("gradient_booster");
  const BoosterJson& model = (outer.contains("gbtree") ? outer.at("gbtree") : outer).at("model");
  const BoosterJson& sizes = learner.at("learner_model_param");
  const std::vector<double> version = json_part(file, "version");
  const bool is_from_3_4 = version >= std::vector<double>{3, 4};
  Booster booster(Booster::Library::xgboost);
  note_version(booster, version, newest_xgboost);
  read_xgboost_features(learner, model, is_from_3_4, booster);
  const double targets = std::max(json_number(sizes.at("num_class")),
                                  json_number(sizes.value("num_target", BoosterJson(1))));
  booster.bases.resize(checked_width("targets", targets));
  read_xgboost_objective(learner, is_from_3_4, booster);
  read_estimators_classes(learner, booster);
  if (outer.at("name") == "gblinear")
    read_linear_model(model, booster);
  else
    add_saved_trees(std::move(saved_), learner, model,
                    json_part(outer.contains("weight_drop") ? outer : model, "weight_drop"),
                    booster);
  mark_bare_codes(booster);
  return booster;
}

}  // namespace

std::unique_ptr<TreeReader> xgboost_model_reader() {
  return std::make_unique<XgboostModelReader>();
}

}  // namespace onnx2expr::importer

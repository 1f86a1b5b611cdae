#include <algorithm>
#include <cmath>

#include "importer/ops/choice.h"
#include "importer/ops/ml_common.h"
#include "importer/trees/forest_builder.h"
#include "importer/trees/readers.h"

namespace onnx2expr::importer {
namespace {

/// Computes an ensemble's score for each target, as doubles.
class Scorer {
 public:
  Scorer(const Node& n, const Ensemble& ensemble, Aggregator aggregator, std::int64_t targets)
      : builder_(n.builder()),
        ensemble_(ensemble),
        aggregator_(aggregator),
        trees_(ensemble.trees_bottom_up(builder_.budget())),
        trees_of_target_(static_cast<std::size_t>(targets)) {
    for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
      for (const std::uint32_t index : trees_[tree]) {
        for (const Ensemble::Weight& weight : weights_of(ensemble.nodes[index])) {
          std::vector<std::size_t>& list = trees_of_target_[weight.target];
          if (list.empty() || list.back() != tree) list.push_back(tree);
        }
      }
    }
  }

  bool has_weights_for(std::int64_t target) const { return !trees_of_target_[target].empty(); }

  /// One column for each of the first `targets` targets, with its base value added.
  Value scores(const Value& rows, std::int64_t targets, const std::vector<double>& base,
               DType dtype) const {
    if (rows.size() == 0) return builder_.filled({rows.dim(0), targets}, 0, dtype);
    Values cells;
    for (std::int64_t example = 0; example < rows.dim(0); ++example) {
      for (std::int64_t target = 0; target < targets; ++target) {
        builder_.budget().spend_nodes(1);
        const Value features = row(rows, 0, example);
        const bool adds = aggregator_ == Aggregator::sum || aggregator_ == Aggregator::avg;
        const Value score = adds ? total(features, target) : extreme(features, target);
        const double offset = target < std::ssize(base) ? base[target] : 0;
        cells.push_back(map(score, dtype, [&](const Scalar& a) { return a + offset; }));
      }
    }
    return reshape(stack(cells, 0), {rows.dim(0), targets});
  }

 private:
  std::span<const Ensemble::Weight> weights_of(const Ensemble::Fork& node) const {
    if (node.mode != Ensemble::Mode::leaf) return {};
    return std::span(ensemble_.weights).subspan(node.first, node.count);
  }

  ForestBuilder::LeafValue leaf_value(std::int64_t target) const {
    return [this, target,
            start = identity(aggregator_, DType::float64).number()](const Ensemble::Fork& leaf) {
      double value = start;
      for (const Ensemble::Weight& weight : weights_of(leaf)) {
        if (weight.target != target) continue;
        value = aggregator_ == Aggregator::max   ? std::max(value, weight.value)
                : aggregator_ == Aggregator::min ? std::min(value, weight.value)
                                                 : value + weight.value;
      }
      return value;
    };
  }

  Value total(const Value& features, std::int64_t target) const {
    // Trees that test sets often suit another engine, so they go in a forest of their own.
    ForestBuilder numeric(ensemble_, features);
    ForestBuilder categorical(ensemble_, features);
    const auto tests_set = [&](std::uint32_t index) {
      const Ensemble::Mode mode = ensemble_.nodes[index].mode;
      return mode >= Ensemble::Mode::equal && mode != Ensemble::Mode::leaf;
    };
    const ForestBuilder::LeafValue value = leaf_value(target);
    double fixed = 0;
    for (const std::size_t tree : trees_of_target_[target]) {
      ForestBuilder& forest = std::ranges::any_of(trees_[tree], tests_set) ? categorical : numeric;
      fixed += forest.add(trees_[tree], value).value_or(0);
    }
    const Value first = std::move(numeric).finish();
    const Value sum = (first + std::move(categorical).finish()) + fixed;
    return aggregator_ == Aggregator::avg && !trees_.empty()
               ? sum / static_cast<double>(trees_.size())
               : sum;
  }

  Value extreme(const Value& features, std::int64_t target) const {
    const Scalar none = identity(aggregator_, DType::float64);
    Values each = {features.builder().scalar(none, DType::float64)};
    for (const std::size_t tree : trees_of_target_[target]) {
      ForestBuilder forest(ensemble_, features);
      const std::optional<double> fixed = forest.add(trees_[tree], leaf_value(target));
      each.push_back(fixed ? each[0].like(*fixed) : std::move(forest).finish());
    }
    // A target that no leaf gave a weight scores 0.
    return map(squeeze(reduce(stack(each, 0), aggregator_, {0}), {0}),
               [&](const Scalar& a) { return select(equal(a, none), 0, a); });
  }

  Builder& builder_;
  const Ensemble& ensemble_;
  Aggregator aggregator_;
  std::vector<std::vector<std::uint32_t>> trees_;
  std::vector<std::vector<std::size_t>> trees_of_target_;
};

/// With TreeEnsemble's numbers.
enum class TreeAggregate : std::uint8_t { average, sum, min, max };

Aggregator aggregator_of(TreeAggregate aggregate) {
  return expr::aggregator_named(magic_enum::enum_name(aggregate)).value_or(Aggregator::avg);
}

/// Integers are compared as floats, as in ONNX Runtime.
Value tree_features(const Node& n) {
  return feature_rows(n, n.input(0).dtype() == DType::float64 ? DType::float64 : DType::float32);
}

std::int64_t target_count(const Node& n) {
  const std::int64_t targets = n.integer("n_targets");
  if (targets < 1) throw invalid("it has {} targets", targets);
  n.builder().budget().spend_nodes(static_cast<double>(targets));
  return targets;
}

std::vector<double> base_values(const Node& n, std::int64_t targets) {
  std::vector<double> base = read_reals(n, "base_values");
  // Binary classifiers have one base value, for their one score.
  if (!base.empty() && std::ssize(base) != targets && !(base.size() == 1 && targets == 2)) {
    throw invalid("it has {} base values for {} targets", base.size(), targets);
  }
  return base;
}

/// Adds what the model knows of the features and the training, and warns of a slow deployment.
void prepare(const Node& n, Ensemble& ensemble, const Value& rows) {
  constexpr std::size_t slow_to_deploy = 750'000;
  if (std::ssize(n.model().feature_names) == rows.dim(1))
    ensemble.feature_names = n.model().feature_names;
  for (std::size_t i = 0; const float count : n.model().booster.training_rows)
    ensemble.nodes.at(i++).rows = count;
  if (ensemble.nodes.size() > slow_to_deploy) {
    n.warn(
        fmt::format("its trees have {} nodes, and Vespa takes most of a minute to deploy a million",
                    ensemble.nodes.size()),
        "train fewer or shallower trees, or allow the deployment that time");
  }
}

Value regressor(Node& n) {
  const Value rows = tree_features(n);
  const std::int64_t targets = target_count(n);
  Ensemble ensemble = read_legacy_ensemble(n, "target", rows.dim(1), targets);
  prepare(n, ensemble, rows);
  const Scorer scorer(n, ensemble,
                      aggregator_of(choice<TreeAggregate>(n, "aggregate_function", Case::upper)),
                      targets);
  return apply_transform(scorer.scores(rows, targets, base_values(n, targets), DType::float32),
                         post_transform_of(n));
}

Items classifier(Node& n) {
  const Value rows = tree_features(n);
  const Classes classes(n, "classlabels_int64s");
  const Transform transform = post_transform_of(n);
  Ensemble ensemble = read_legacy_ensemble(n, "class", rows.dim(1), classes.count());
  prepare(n, ensemble, rows);
  const Scorer scorer(n, ensemble, Aggregator::sum, classes.count());
  const std::vector<double> base = base_values(n, classes.count());
  if (classes.count() != 2 || scorer.has_weights_for(1) || base.size() == 2) {
    const Value scores = scorer.scores(rows, classes.count(), base, DType::float32);
    return {classes.best(scores), classes.annotate(apply_transform(scores, transform))};
  }
  // Most exporters of a binary classifier put the weights of its second class on the first.
  const Value score = scorer.scores(rows, 1, base, DType::float32);
  const bool is_probability =
      transform == Transform::probit ||
      (transform == Transform::none &&
       std::ranges::all_of(ensemble.weights,
                           [](const Ensemble::Weight& weight) { return weight.value >= 0; }));
  return {classes.label(compare(Builtin::greater, score, is_probability ? 0.5 : 0)),
          classes.annotate(both_classes(score, is_probability, transform))};
}

Value tree_ensemble(Node& n) {
  const Value rows = tree_features(n);
  const std::int64_t targets = target_count(n);
  const std::int64_t aggregator = n.integer("aggregate_function");
  const std::int64_t transform = n.integer("post_transform");
  if (aggregator < 0 || aggregator >= std::ssize(magic_enum::enum_values<TreeAggregate>()) ||
      transform < 0 || transform > static_cast<int>(Transform::probit)) {
    throw invalid("its aggregate function or its post transform is not known");
  }
  Ensemble ensemble = read_ensemble(n, rows.dim(1), targets);
  prepare(n, ensemble, rows);
  const Scorer scorer(n, ensemble, aggregator_of(static_cast<TreeAggregate>(aggregator)), targets);
  return apply_transform(scorer.scores(rows, targets, {}, n.input(0).dtype()),
                         static_cast<Transform>(transform));
}

}  // namespace

void add_ml_trees(Registry& registry) {
  Registry::Domain ops = registry.domain(ml_domain);
  ops.add("TreeEnsembleRegressor", 1, regressor);
  ops.add("TreeEnsembleClassifier", 1, classifier);
  ops.add("TreeEnsemble", 5, tree_ensemble);
}

}  // namespace onnx2expr::importer

#include <numeric>

#include "importer/ops/choice.h"
#include "importer/ops/ml_common.h"

namespace onnx2expr::importer {
namespace {

enum class SvmKernel : std::uint8_t { linear, poly, rbf, sigmoid };

/// The kernel between each row of the input and each support vector.
Value kernel_values(const Node& n, std::int64_t supports) {
  const Value x = feature_rows(n);
  const Value vectors = matrix_attribute(n, "support_vectors", supports, x.dim(1));
  std::vector<float> parameters = n.reals("kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  const auto kernel = choice<SvmKernel>(n, "kernel_type", Case::upper);
  if (kernel == SvmKernel::rbf) {
    const Value distances = reduce(square(unsqueeze(x, {1}) - vectors), Aggregator::sum, {2});
    return map(squeeze(distances, {2}) * -gamma, Builtin::exp);
  }
  return map(matmul(x, transpose(vectors, {1, 0})), [&](const Scalar& dot) {
    if (kernel == SvmKernel::linear) return dot;
    const Scalar affine = (dot * gamma) + parameters[1];
    return kernel == SvmKernel::poly ? pow(affine, parameters[2]) : tanh(affine);
  });
}

Value weighted(const Node& n, const Value& x, std::int64_t count) {
  if (n.reals("rho").empty()) throw invalid("its attribute 'rho' is missing");
  const Value weights = transpose(matrix_attribute(n, "coefficients", count, x.dim(1)), {1, 0});
  return matmul(x, weights) + n.reals("rho")[0];
}

Value svm_regressor(Node& n) {
  const std::int64_t supports = n.integer("n_supports");
  Value score = weighted(n, supports > 0 ? kernel_values(n, supports) : feature_rows(n), 1);
  if (n.flag("one_class")) score = map(score, [](const Scalar& a) { return select(a > 0, 1, -1); });
  return apply_transform(score, post_transform_of(n));
}

/// One classifier for each pair of classes.
class OneVersusOne {
 public:
  OneVersusOne(const Node& n, std::int64_t classes) : n_(n), classes_(classes) {
    n.builder().admit({classes, classes, classes});
    for (std::int64_t first = 0; first < classes; ++first) {
      for (std::int64_t second = first + 1; second < classes; ++second)
        pairs_.emplace_back(first, second);
    }
  }

  /// Positive where the first class of a pair wins.
  Value decisions() const {
    const Ints& counts = n_.ints("vectors_per_class");
    n_.builder().admit(counts.empty() ? Ints() : Ints{std::ranges::min(counts)});
    if (std::ssize(counts) != classes_ ||
        std::ranges::max(counts) > std::ssize(n_.reals("coefficients"))) {
      throw invalid("its attribute 'vectors_per_class' does not fit its classes");
    }
    Ints starts = {0};
    std::inclusive_scan(counts.begin(), counts.end(), std::back_inserter(starts));
    const std::vector<Scalar> given =
        matrix_attribute(n_, "coefficients", classes_ - 1, starts.back()).cells();
    Array weights = n_.builder().allocate(DType::float32, {starts.back(), std::ssize(pairs_)});
    weights.name = "coefficients";
    for (std::int64_t pair = 0; pair < std::ssize(pairs_); ++pair) {
      // A class's vectors have one row of coefficients for each of the other classes.
      const auto copy = [&](std::int64_t owner, std::int64_t row) {
        for (std::int64_t vector = starts[owner]; vector < starts[owner + 1]; ++vector) {
          weights.set((vector * std::ssize(pairs_)) + pair, given[(row * starts.back()) + vector]);
        }
      };
      const auto [first, second] = pairs_[pair];
      copy(first, second - 1);
      copy(second, first);
    }
    return matmul(kernel_values(n_, starts.back()), Value(n_.builder(), std::move(weights))) +
           per_pair("rho");
  }

  /// For each class i and j, a number for i against j, from that of each pair's first class.
  Value table(const Value& first_against_second) const {
    const std::int64_t count = std::ssize(pairs_);
    const Value& p = first_against_second;
    Ints positions(static_cast<std::size_t>(classes_ * classes_), 2 * count);
    for (std::int64_t pair = 0; pair < count; ++pair) {
      const auto [first, second] = pairs_[pair];
      positions[(first * classes_) + second] = pair;
      positions[(second * classes_) + first] = count + pair;
    }
    const Value all = pad(concat({p, p.like(1) - p}, 1), 1, 0, 1, p.like(0));
    return split_axis(select_positions(all, 1, positions), 1, {classes_, classes_});
  }

  Value pairwise_probabilities(const Value& decisions) const {
    constexpr double margin = 1e-7F;
    const Value logits = (decisions * per_pair("prob_a")) + per_pair("prob_b");
    return table(clamp(map(logits * -1, Builtin::sigmoid), margin, 1 - margin));
  }

 private:
  Value per_pair(std::string_view name) const {
    return matrix_attribute(n_, name, 1, std::ssize(pairs_));
  }

  const Node& n_;
  std::int64_t classes_;
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs_;
};

/// Class probabilities from pairwise ones, by the second method of Wu, Lin and Weng (2004).
///
/// LIBSVM stops iterating well short of the exact solution, so the sweeps and its test are
/// unrolled. The result is NaN if it would need more of them; on random inputs it needed at most 2
/// for two classes and 5 for twelve.
Value couple(const Value& pairwise) {
  const std::int64_t classes = pairwise.dim(1);
  const int sweeps = classes == 2 ? 3 : 6;
  const double tolerance = 0.005 / static_cast<double>(classes);
  const Value positions = pairwise.builder().iota(classes, DType::float32);
  const Value unit = join(along(positions, 0, 2), positions, DType::float32, equal);
  const Value curvature = reduce(square(pairwise), Aggregator::sum, {1});
  const Value q = (unit * curvature) - (pairwise * move_axis(pairwise, 1, 2));
  const auto gradient = [&](const Value& p) { return move_axis(contract(q, p, {2}), 1, 2); };
  const auto is_settled = [&](const Value& p) {
    const Value error = map(gradient(p) - contract(gradient(p), p, {2}), Builtin::fabs);
    return compare(Builtin::less, reduce(error, Aggregator::max, {2}), tolerance);
  };

  Value p = broadcast_to(q.like(1 / static_cast<double>(classes)), curvature.shape());
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    Value next = p;
    for (std::int64_t i = 0; i < classes; ++i) {
      const Value axis = row(unit, 0, i);
      const Value step = contract(gradient(next), next - axis, {2}) / slice(curvature, 2, i, 1);
      next = (next + (axis * step)) / (step + 1);
    }
    p = where(is_settled(p), p, next);
  }
  return squeeze(where(is_settled(p), p, p.like(not_a_number)), {1});
}

Items svm_classifier(Node& n) {
  const Classes classes(n, "classlabels_ints");
  const Transform transform = post_transform_of(n);
  if (n.reals("support_vectors").empty()) {
    const Value scores = weighted(n, feature_rows(n), classes.count());
    return {classes.best(scores), classes.annotate(apply_transform(scores, transform))};
  }
  const OneVersusOne pairs(n, classes.count());
  const Value decisions = pairs.decisions();
  const Value wins = pairs.table(cast(compare(Builtin::greater, decisions, 0), DType::float32));
  const Value label = classes.best(squeeze(reduce(wins, Aggregator::sum, {2}), {2}));
  if (!n.reals("prob_a").empty()) {
    const Value probabilities = couple(pairs.pairwise_probabilities(decisions));
    return {label, classes.annotate(apply_transform(probabilities, transform))};
  }
  // These columns are decisions between pairs, and belong to no one class.
  return {label, classes.count() == 2 ? both_classes(decisions, false, transform)
                                      : apply_transform(decisions, transform)};
}

}  // namespace

void add_ml_svm(Registry& registry) {
  Registry::Domain ops = registry.domain(ml_domain);
  ops.add("SVMRegressor", 1, svm_regressor);
  ops.add("SVMClassifier", 1, svm_classifier);
}

}  // namespace onnx2expr::importer

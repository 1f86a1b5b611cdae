#include "importer/ops/ml_common.h"

namespace onnx2expr::importer {
namespace {

Value linear_scores(const Node& n, std::int64_t count) {
  const Value x = feature_rows(n);
  const Value scores =
      matmul(x, transpose(matrix_attribute(n, "coefficients", count, x.dim(1)), {1, 0}));
  return n.reals("intercepts").empty() ? scores
                                       : scores + matrix_attribute(n, "intercepts", 1, count);
}

Items linear_classifier(Node& n) {
  const Classes classes(n, "classlabels_ints");
  const Transform transform = post_transform_of(n);
  if (classes.count() == 2 && std::ssize(n.reals("coefficients")) == n.input(0).dim(-1)) {
    const Value score = linear_scores(n, 1);
    const bool is_probability = transform == Transform::none || transform == Transform::probit;
    return {classes.label(compare(Builtin::greater, score, 0)),
            classes.annotate(both_classes(score, is_probability, transform))};
  }
  const Value scores = linear_scores(n, classes.count());
  return {classes.best(scores), classes.annotate(apply_transform(scores, transform))};
}

Item zip_map(Node& n) {
  const Classes classes(n, "classlabels_int64s");
  const Value scores = feature_rows(n);
  if (scores.dim(1) != classes.count()) {
    throw invalid("it has {} labels for {} columns", classes.count(), scores.dim(1));
  }
  return classes.annotate(scores);
}

}  // namespace

void add_ml_linear(Registry& registry) {
  Registry::Domain ops = registry.domain(ml_domain);
  ops.add("LinearRegressor", 1, [](Node& n) {
    return apply_transform(linear_scores(n, n.integer("targets")), post_transform_of(n));
  });
  ops.add("LinearClassifier", 1, linear_classifier);
  ops.add("ZipMap", 1, zip_map);
}

}  // namespace onnx2expr::importer

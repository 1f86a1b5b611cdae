#include "importer/ops/ml_common.h"

#include "importer/ops/choice.h"

#include <numbers>

namespace onnx2expr::importer {
namespace {

/// Winitzki's approximation of the inverse error function. It is what ONNX Runtime and ONNX's
/// reference both compute, and is off by up to 0.2% from the exact probit.
Value probit(const Value& p) {
  constexpr double shape = 0.147;
  const Value logarithm =
      map(p, DType::float64, [](const Scalar& a) { return log((a * 4) * (1 - a)); });
  const Value size = map(logarithm, [](const Scalar& a) {
    const Scalar middle = (a * 0.5) + (2 / (std::numbers::pi * shape));
    return sqrt((sqrt((middle * middle) - (a / shape)) - middle) * 2);
  });
  return join(p, size, p.dtype(),
              [](const Scalar& a, const Scalar& b) { return select(a < 0.5, -b, b); });
}

/// A softmax in which the scores that are zero stay zero.
Value softmax_zero(const Value& scores) {
  constexpr double zero = 1e-7F;
  const Value powers = map(scores - reduce(scores, Aggregator::max, {1}), Builtin::exp);
  const Value kept = join(scores, powers, scores.dtype(), [](const Scalar& a, const Scalar& b) {
    return select(fabs(a) > zero, b, 0);
  });
  return kept / reduce(kept, Aggregator::sum, {1});
}

}  // namespace

Value feature_rows(const Node& n, DType dtype) {
  const Value& x = n.input(0);
  if (x.rank() < 1 || x.rank() > 2) {
    throw invalid("its input must be a row or a matrix, not of shape {}", to_string(x.shape()));
  }
  return cast(with_rank(x, 2), dtype);
}

Value matrix_attribute(const Node& n, std::string_view name, std::int64_t rows,
                       std::int64_t columns) {
  if (std::ssize(n.reals(name)) != cell_count({rows, columns})) {
    throw invalid("its attribute '{}' has {} values, where {} times {} are needed", name,
                  n.reals(name).size(), rows, columns);
  }
  return reshape(n.builder().vector(n.reals(name), DType::float32, std::string(name)),
                 {rows, columns});
}

Transform post_transform_of(const Node& n) {
  return choice<Transform>(n, "post_transform", Case::upper);
}

Value apply_transform(const Value& scores, Transform transform) {
  switch (transform) {
    case Transform::softmax: return softmax(scores, {1});
    case Transform::logistic: return map(scores, Builtin::sigmoid);
    case Transform::softmax_zero: return softmax_zero(scores);
    case Transform::probit: return probit(scores);
    default: return scores;
  }
}

Value both_classes(const Value& score, bool is_probability, Transform transform) {
  const Value other = is_probability ? score.like(1) - score : score * -1;
  // Column by column, ranking by one of them does not compute the other.
  if (transform == Transform::logistic) {
    return concat({apply_transform(other, transform), apply_transform(score, transform)}, 1);
  }
  return apply_transform(concat({other, score}, 1), transform);
}

Classes::Classes(const Node& n, std::string_view integer_attribute)
    : values_(n.builder().vector(n.ints(integer_attribute), DType::int64, "classes")),
      labels_(n.ints(integer_attribute).begin(), n.ints(integer_attribute).end()) {
  if (const Strings& names = n.texts("classlabels_strings"); !names.empty()) {
    values_ = n.tensor("classlabels_strings");
    labels_.assign(names.begin(), names.end());
  }
  if (labels_.empty()) throw invalid("it has no class labels");
}

Value Classes::label(const Value& index) const {
  const Value position = flatten(cast(index, DType::int64));
  if (values_.integers() != axes_between(0, count())) return take(values_, 0, position);
  return position.with_dtype(values_.dtype()).with_vocabulary(values_.vocabulary());
}

Value Classes::best(const Value& scores) const {
  return label(arg_extreme(scores, Aggregator::max, 1));
}

Item Classes::annotate(const Value& scores) const {
  Item item(scores);
  if (scores.dim(-1) == count()) item.classes = labels_;
  return item;
}

}  // namespace onnx2expr::importer

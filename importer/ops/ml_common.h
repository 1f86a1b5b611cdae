#pragma once

#include "importer/ops/operators.h"

/// What the models of the ai.onnx.ml domain share.
namespace onnx2expr::importer {

/// The input as a matrix with one row for each example, in the given type.
Value feature_rows(const Node& n, DType dtype = DType::float32);

/// A list attribute as a matrix of `rows` rows. Throws Error if it has not `rows * columns`
/// cells.
Value matrix_attribute(const Node& n, std::string_view name, std::int64_t rows,
                       std::int64_t columns);

/// In the order of TreeEnsemble's numbers.
enum class Transform : std::uint8_t { none, softmax, logistic, softmax_zero, probit };

Transform post_transform_of(const Node& n);
/// Of a matrix with one row for each example.
Value apply_transform(const Value& scores, Transform transform);

/// Both columns for a binary classifier that computes only the second class's score. If that is a
/// probability, the first is its complement, and otherwise its negation.
Value both_classes(const Value& score, bool is_probability, Transform transform);

/// The classes in a node's attributes.
class Classes {
 public:
  Classes(const Node& n, std::string_view integer_attribute);

  std::int64_t count() const { return std::ssize(labels_); }
  /// The label for each row of a column of indices.
  Value label(const Value& index) const;
  /// The label with the best score in each row.
  Value best(const Value& scores) const;
  /// Scores that know which class each column is for.
  Item annotate(const Value& scores) const;

 private:
  Value values_;
  std::vector<expr::Label> labels_;
};

}  // namespace onnx2expr::importer

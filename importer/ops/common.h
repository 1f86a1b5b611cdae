#pragma once

#include "importer/ops/operators.h"

/// Formulas that operators of several families share.
namespace onnx2expr::importer {

/// The second operand of a binary operator. Before opset 7, its `axis` attribute said where the
/// operand lines up with the first.
Value second_operand(const Node& n);

/// An activation of one cell, by its ONNX name. `alpha` and `beta` default as in that operator.
Scalar activation(const Scalar& a, std::string_view name, std::optional<double> alpha,
                  std::optional<double> beta);
Value activation(const Value& x, std::string_view name, std::optional<double> alpha = {},
                 std::optional<double> beta = {});
Value gelu(const Value& x, bool tanh_approximation);

inline constexpr std::array bitwise_operators = {std::pair("BitwiseAnd", Builtin::multiply),
                                                 std::pair("BitwiseOr", Builtin::max),
                                                 std::pair("BitwiseXor", Builtin::not_equal)};

/// Combines each bit of `x` with that of `y`.
Value bit_by_bit(const Value& x, const Value& y, Builtin combine);

/// Leaves a hit with no valid score if a double has lost the last digits of an integer input.
void need_digits(Node& n, std::size_t index);

/// All 64 bits of an input, after need_digits().
Words exact_words(Node& n, std::size_t index);

/// A result of `count` cells along its last axis, which `make` builds given the room for them.
/// `most` is a bound that needs no --max-length.
Item of_length(const Node& n, const Value& count, std::optional<std::int64_t> most,
               const std::function<Value(std::int64_t)>& make);

/// Zero mean and unit variance over `axes`.
struct Standardized {
  Value value;
  Value mean;
  Value inverse_deviation;
};
Standardized standardize(const Value& x, const Axes& axes, double epsilon);

/// 1 where two texts are equal, also if Vespa has read one of them from a query as a number.
Value equal_text(Node& n, const Value& x, const Value& y, DType dtype);

/// For each of `texts`, the value by which a query names it and no other; else its hash. A number
/// that may be any of several leaves the hit with no valid score.
std::vector<double> values_in_query(Node& n, const Value& sent, const Strings& texts);

/// A matrix, transposed if the node has that flag.
Value matrix_operand(const Node& n, const Value& x, std::string_view transpose_flag);

/// For Gather-like nodes: the rows of the first input that the last axis of the second addresses,
/// as row-major offsets into its first axes after `batch_axes`.
Value flat_offsets(Node& n, std::int64_t batch_axes);

/// `target` with the rows at `offsets` replaced by the rows of `updates`, or combined with them.
Value scatter_rows(const Value& target, const Value& offsets, const Value& updates,
                   std::optional<Aggregator> combine);

}  // namespace onnx2expr::importer

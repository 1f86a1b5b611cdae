#pragma once

#include <functional>
#include <random>

#include "tests/support/models.h"

namespace onnx2expr::test::random {

using importer::Axes;
using importer::Ints;
using importer::is_float;
using importer::to_string;

/// How far engines may differ on a value.
enum class Precision : std::uint8_t {
  exact,    ///< It has so few digits that even a sum of such values is the same in any order.
  rounded,  ///< IEEE 754 fixes every bit, so a step function may read it.
  loose,
};

/// What an operator does to the precision of floats.
enum class Effect : std::uint8_t { rounds, sums, approximates };

/// A value of the model, with the cells that ONNX Runtime gives it. Without a name it is omitted.
struct Known {
  std::string name = {};
  Array value = {DType::float32, {}};
  Precision precision = Precision::exact;
  bool is_stored = false;

  DType dtype() const { return value.dtype; }
  const Shape& shape() const { return value.shape; }
  std::int64_t rank() const { return std::ssize(value.shape); }
  std::int64_t dim(std::int64_t axis) const { return value.shape[(axis + rank()) % rank()]; }
  bool is_empty() const { return value.size() == 0; }
  bool is_exact() const { return precision == Precision::exact; }
  bool suits_a_step() const { return precision != Precision::loose; }
  bool any(const std::function<bool(double)>& predicate) const;
  bool is_finite() const { return !has_nan() && !has_infinity(); }
  bool has_nan() const;
  bool has_infinity() const;
  /// Whether it has no zero, nor a cell that another engine could compute as zero.
  bool is_clear_of_zero() const;
};
using Knowns = std::vector<Known>;

/// A model that grows by nodes which ONNX Runtime accepts and computes, one at a time.
class Draft {
 public:
  explicit Draft(std::uint64_t seed);

  std::int64_t below(std::int64_t count);
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  /// From 0 to 1, with all its digits.
  double fraction() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return static_cast<double>(below(1000)) < probability * 1000; }
  template <typename T = std::string>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }
  Ints numbers(std::int64_t count, std::int64_t low, std::int64_t high);
  Axes permutation(std::int64_t rank);
  /// It may count from the end.
  std::int64_t axis_of(const Known& x);
  Shape shape();
  /// A shape that broadcasts with `sizes`.
  Shape like(Shape sizes);

  Known leaf(Array value, bool is_stored);
  Known list(const Ints& values);
  Known number(DType dtype, double value, double chance_of_stored = 1);
  Known indices(const Shape& sizes, std::int64_t low, std::int64_t high);
  /// Random cells. Those of an input may have many digits, or not be finite.
  Known fresh(DType dtype, const Shape& sizes, double chance_of_stored = 0.5);
  /// Finite cells from -1 to 1, most often stored.
  Known weights(DType dtype, const Shape& sizes);
  /// A new or an earlier value that may broadcast with `x`.
  Known partner(const Known& x);
  /// `known` or, at random, an omitted input.
  Known maybe(Known known) { return chance(0.6) ? std::move(known) : Known(); }

  /// Each of these adds nodes if ONNX Runtime can compute them, and returns whether it could.
  /// `op` includes any attributes.
  bool add(const std::string& op, const Knowns& inputs, Effect effect = Effect::rounds,
           int outputs = 1);
  /// In `nodes`, @0 and @1 are the inputs, $0 and $1 the outputs, and $name a value of their own.
  bool add_nodes(const std::string& nodes, const Knowns& inputs, Effect effect, int outputs = 1);
  /// `values` is an input from `first_opset` on, and before that the attribute `key`.
  bool add_listed(const std::string& op, const std::string& attributes, const Known& x,
                  const char* key, const Ints& values, int first_opset,
                  Effect effect = Effect::rounds, int outputs = 1);
  /// Takes the newest value out of the pool, so that only its caller uses it.
  Known take_newest();

  std::string text(const std::vector<std::string>& outputs) const {
    return text(leaves, outputs, nodes_);
  }

  int opset = 0;
  Knowns leaves;
  Knowns pool;  ///< The values that nodes may read.

 private:
  std::string text(const Knowns& inputs, const std::vector<std::string>& outputs,
                   const std::string& nodes) const;

  std::mt19937_64 random_;
  std::uint64_t seed_;
  std::string nodes_;
  int next_node_ = 0;
};

}  // namespace onnx2expr::test::random

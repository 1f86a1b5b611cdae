#pragma once

#include <memory>
#include <set>

#include "expr/base/limits.h"
#include "importer/data/dtype.h"
#include "importer/data/scalar.h"

namespace onnx2expr::expr {
struct Range;
class Ranges;
}  // namespace onnx2expr::expr

namespace onnx2expr::importer {

struct Array;
struct Axis;
struct Layout;
class Budget;
class Builder;
class OpenSizes;

/// An ONNX tensor of known shape: a Layout over either constant cells or an IR node.
///
/// The node never has a dimension of size 1, which would cost the backend its fast kernels. A value
/// of one cell is therefore a scalar in Vespa, whatever its rank in ONNX.
class Value {
 public:
  Value(Builder& builder, Array array);
  Value(Builder& builder, const std::shared_ptr<const Array>& array);
  /// `names` holds the node's dimension for each axis, or "" where the value does not vary.
  Value(Builder& builder, DType dtype, expr::Id node, const Shape& shape, const expr::Names& names);

  Builder& builder() const;
  expr::Graph& graph() const;

  DType dtype() const;
  const Layout& layout() const;
  Shape shape() const;
  std::int64_t rank() const;
  /// The size of an axis, which counts from the end if it is negative.
  std::int64_t dim(std::int64_t axis) const;
  bool varies(std::int64_t axis) const;
  std::int64_t size() const;
  /// The number of cells, with each repeated one counted once.
  std::int64_t distinct_size() const;

  /// A value with no cells is always constant, since Vespa has no empty tensors.
  bool is_constant() const;
  const std::shared_ptr<const Array>& array() const;
  expr::Id node() const;
  /// If a string value has one, its cells are positions in it. Otherwise they are hashes.
  const std::shared_ptr<const Strings>& vocabulary() const;

  /// The cells of a constant, in row-major order.
  std::vector<Scalar> cells() const;
  Ints integers() const;
  /// The one number in every cell, if this is such a constant.
  std::optional<Scalar> splat() const;

  /// Another view of the same storage.
  Value with_layout(Layout layout) const;
  /// The same layout over another node of the same dimensions.
  Value with_node(expr::Id node) const;
  /// The same cells under another type that has the same cell type and holds them all.
  Value with_dtype(DType dtype) const;
  Value with_vocabulary(std::shared_ptr<const Strings> vocabulary) const;
  /// A constant scalar of this value's type.
  Value like(const Scalar& number) const;

 private:
  const Axis& axis_at(std::int64_t axis) const;

  struct Parts;
  explicit Value(Parts parts);

  std::shared_ptr<const Parts> parts_;  ///< Shared, since values are copied more often than made.
};

using Values = std::vector<Value>;

/// Owns the IR of one conversion, makes constants, and holds both to the limits.
class Builder {
 public:
  explicit Builder(const Limits& limits);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  expr::Graph& graph() { return *graph_; }
  const Limits& limits() const { return limits_; }
  Budget& budget() { return *budget_; }
  /// Bounds on the cells of a value. Those of a 64-bit feature are infinite.
  expr::Range range_of(const Value& x);
  /// Returns `x`, of which more is known than its formula shows.
  Value bounded(const Value& x, expr::Range range);
  OpenSizes& open_sizes() { return *open_sizes_; }

  /// Throws Error unless a value may have this shape, and pays for making one.
  void admit(const Shape& shape);
  /// Zeros, which are paid for as folded cells.
  Array allocate(DType dtype, const Shape& shape);

  /// Weights from the model, which entitle it to some folding.
  Value stored(const std::shared_ptr<const Array>& array);
  /// The same for weights that are never named again.
  Value stored_once(const std::shared_ptr<const Array>& array);
  Value scalar(const Scalar& number, DType dtype);
  Value filled(const Shape& shape, const Scalar& number, DType dtype);
  /// 0, 1, 2, ...
  Value iota(std::int64_t count, DType dtype = DType::int64);

  /// For numbers of the types `std::int64_t`, `float` and `double`.
  template <typename Number>
  Value vector(const std::vector<Number>& numbers, DType dtype, std::string name = {});

 private:
  std::unique_ptr<expr::Graph> graph_;
  Limits limits_;
  std::unique_ptr<Budget> budget_;
  std::unique_ptr<expr::Ranges> ranges_;
  std::set<std::shared_ptr<const Array>> stored_;
  std::unique_ptr<OpenSizes> open_sizes_;
};

}  // namespace onnx2expr::importer

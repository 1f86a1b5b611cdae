#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <span>

#include <map>
#include "expr/base/limits.h"
#include "expr/ir/graph.h"
#include "expr/ir/range.h"
#include "importer/builder/layout.h"
#include "importer/data/array.h"
#include "importer/data/budget.h"

namespace onnx2expr::importer {

class Builder;

/// An ONNX tensor of known shape: a Layout over either constant cells or an IR node.
///
/// The node never has a dimension of size 1, which would cost the backend its fast kernels. A value
/// of one cell is therefore a scalar in Vespa, whatever its rank in ONNX.
class Value {
 public:
  Value(Builder& builder, Array array)
      : Value(builder, std::make_shared<const Array>(std::move(array))) {}
  Value(Builder& builder, std::shared_ptr<const Array> array);
  /// `names` holds the node's dimension for each axis, or "" where the value does not vary.
  Value(Builder& builder, DType dtype, expr::Id node, const Shape& shape, const expr::Names& names);

  Builder& builder() const { return *parts_->builder; }
  expr::Graph& graph() const;

  DType dtype() const { return parts_->dtype; }
  const Layout& layout() const { return parts_->layout; }
  Shape shape() const { return parts_->layout.shape(); }
  std::int64_t rank() const { return std::ssize(parts_->layout.axes); }
  /// The size of an axis, which counts from the end if it is negative.
  std::int64_t dim(std::int64_t axis) const { return axis_at(axis).size; }
  bool varies(std::int64_t axis) const { return axis_at(axis).varies(); }
  std::int64_t size() const { return cell_count(shape()); }
  /// The number of cells, with each repeated one counted once.
  std::int64_t distinct_size() const {
    std::int64_t count = 1;
    for (const Axis& axis : parts_->layout.axes)
      count *= axis.varies() ? axis.size : std::min<std::int64_t>(axis.size, 1);
    return count;
  }

  /// A value with no cells is always constant, since Vespa has no empty tensors.
  bool is_constant() const { return parts_->array != nullptr; }
  const std::shared_ptr<const Array>& array() const { return parts_->array; }
  expr::Id node() const { return parts_->node; }
  /// If a string value has one, its cells are positions in it. Otherwise they are hashes.
  const std::shared_ptr<const Strings>& vocabulary() const { return parts_->vocabulary; }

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
  const Axis& axis_at(std::int64_t axis) const {
    return parts_->layout.axes[normalize_axis(axis, rank())];
  }

  struct Parts {
    Builder* builder;
    DType dtype;
    expr::Id node;
    Layout layout;
    std::shared_ptr<const Array> array;
    std::shared_ptr<const Strings> vocabulary;
  };

  explicit Value(Parts parts) : parts_(std::make_shared<const Parts>(std::move(parts))) {}

  std::shared_ptr<const Parts> parts_;  ///< Shared, since values are copied more often than made.
};

using Values = std::vector<Value>;

/// Owns the IR of one conversion, makes constants, and holds both to the limits.
class Builder {
 public:
  explicit Builder(const Limits& limits);

  expr::Graph& graph() { return graph_; }
  const Limits& limits() const { return limits_; }
  Budget& budget() { return budget_; }
  /// Bounds on the cells of a value. Those of a 64-bit feature are infinite.
  expr::Range range_of(const Value& x);
  /// Returns `x`, of which more is known than its formula shows.
  Value bounded(const Value& x, expr::Range range);
  /// The sizes that stand for any number of rows, each with a node for that number; see
  /// expr/mapped/rows.h. An axis of such a size must stay a dimension of its own.
  std::map<std::int64_t, expr::Id>& open_sizes() { return open_sizes_; }

  /// Throws Error unless a value may have this shape, and pays for making one.
  void admit(const Shape& shape);
  /// Zeros, which are paid for as folded cells.
  Array allocate(DType dtype, const Shape& shape);

  /// Weights from the model, which entitle it to some folding.
  Value stored(std::shared_ptr<const Array> array);
  /// The same for weights that are never named again.
  Value stored_once(std::shared_ptr<const Array> array);
  Value scalar(const Scalar& number, DType dtype);
  Value filled(const Shape& shape, const Scalar& number, DType dtype);
  /// 0, 1, 2, ...
  Value iota(std::int64_t count, DType dtype = DType::int64);

  template <typename Number>
  Value vector(const std::vector<Number>& numbers, DType dtype, std::string name = {}) {
    Array array = allocate(dtype, {std::ssize(numbers)});
    array.name = std::move(name);
    for (std::int64_t i = 0; i < array.size(); ++i) {
      if constexpr (std::is_integral_v<Number>) {
        array.set(i, Scalar::integer(numbers[i]));
      } else {
        array.set(i, numbers[i]);
      }
    }
    return {*this, std::move(array)};
  }

 private:
  expr::Graph graph_;
  Limits limits_;
  Budget budget_;
  expr::Ranges ranges_;
  std::set<std::shared_ptr<const Array>> stored_;
  std::map<std::int64_t, expr::Id> open_sizes_;
};

}  // namespace onnx2expr::importer

#include "importer/builder/value.h"

#include <algorithm>

#include "importer/failure.h"

namespace onnx2expr::importer {
namespace {

constexpr std::size_t max_rank = 64;
constexpr std::int64_t folds_per_stored_cell = 4;

}  // namespace

Value::Value(Builder& builder, std::shared_ptr<const Array> array)
    : builder_(&builder),
      dtype_(array->dtype),
      layout_(Layout::row_major(array->shape)),
      array_(std::move(array)),
      vocabulary_(array_->vocabulary) {
  builder.check(array_->shape);
}

Value::Value(Builder& builder, DType dtype, expr::Id node, const Shape& shape,
             const expr::Names& names)
    : builder_(&builder), dtype_(dtype), node_(node) {
  builder.check(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    layout_.axes.push_back({shape[axis], graph().type(node).stride(names[axis])});
  }
}

expr::Graph& Value::graph() const { return builder_->graph(); }

std::vector<Scalar> Value::cells() const {
  builder_->charge(size());
  std::vector<Scalar> result;
  for_each_cell<1>({&layout_}, [&](const auto& at) { result.push_back(array_->at(at[0])); });
  return result;
}

Ints Value::integers() const {
  builder_->charge(size());
  Ints result;
  for_each_cell<1>({&layout_}, [&](const auto& at) {
    result.push_back(static_cast<std::int64_t>(array_->at(at[0]).to_integer()));
  });
  return result;
}

std::optional<Scalar> Value::splat() const {
  if (!is_constant() || distinct_size() != 1) return std::nullopt;
  return array_->at(layout_.base);
}

Value Value::with_layout(Layout layout) const {
  const Shape sizes = layout.shape();
  builder_->check(sizes);
  if (cell_count(sizes) == 0) return Value(*builder_, Array(dtype_, sizes));
  Value result = *this;
  result.layout_ = std::move(layout);
  return result;
}

Value Value::with_node(expr::Id node) const {
  Value result = *this;
  result.node_ = node;
  return result;
}

Value Value::with_dtype(DType dtype) const {
  Value result = *this;
  result.dtype_ = dtype;
  return result;
}

Value Value::with_vocabulary(std::shared_ptr<const Strings> vocabulary) const {
  Value result = *this;
  result.vocabulary_ = std::move(vocabulary);
  return result;
}

Value Value::like(const Scalar& number) const { return builder_->scalar(number, dtype_); }

void check_size(const Shape& shape, const Limits& limits) {
  if (shape.size() > max_rank) {
    throw invalid("a tensor of rank {} is past the limit of {}", shape.size(), max_rank);
  }
  const bool too_long =
      std::ranges::any_of(shape, [&](std::int64_t size) { return size > limits.tensor_cells; });
  if (cell_count(shape) > limits.tensor_cells || too_long) {
    throw invalid("a tensor of shape {} is past the limit of {} cells", to_string(shape),
                  limits.tensor_cells)
        .with_hint("raise it with --limit tensor-cells=N");
  }
}

void Builder::charge(std::int64_t cells) {
  if (cells > foldable_) {
    throw invalid("computing the model's constants is past the limit of {} folded cells",
                  limits_.folded_cells)
        .with_hint("raise it with --limit folded-cells=N");
  }
  foldable_ -= cells;
}

Array Builder::allocate(DType dtype, const Shape& shape) {
  check(shape);
  charge(cell_count(shape));
  return {dtype, shape};
}

Value Builder::stored(std::shared_ptr<const Array> array) {
  foldable_ += folds_per_stored_cell * array->size();
  return {*this, std::move(array)};
}

Value Builder::scalar(const Scalar& number, DType dtype) {
  Array array(dtype, {});
  array.set(0, number);
  return {*this, std::move(array)};
}

Value Builder::filled(const Shape& shape, const Scalar& number, DType dtype) {
  Layout layout;
  for (const std::int64_t size : shape) layout.axes.push_back({size, 0});
  return scalar(number, dtype).with_layout(std::move(layout));
}

Value Builder::iota(std::int64_t count, DType dtype) {
  Array array = allocate(dtype, {count});
  array.name = "positions";
  for (std::int64_t i = 0; i < count; ++i) array.set(i, Scalar::integer(i));
  return {*this, std::move(array)};
}

}  // namespace onnx2expr::importer

#include "importer/builder/builder.h"

#include <algorithm>

#include "expr/base/error.h"
#include "importer/builder/open_sizes.h"

namespace onnx2expr::importer {
namespace {

// What these take, in the time and memory of lowering one ordinary node.
constexpr double cost_of_ir_node = 1.0 / 3;
constexpr double cost_of_axis = 1.0 / 32;

}  // namespace

struct Value::Parts {
  Builder* builder;
  DType dtype;
  expr::Id node;
  Layout layout;
  std::shared_ptr<const Array> array;
  std::shared_ptr<const Strings> vocabulary;
};

Value::Value(Parts parts) : parts_(std::make_shared<const Parts>(std::move(parts))) {}

Value::Value(Builder& builder, Array array)
    : Value(builder, std::make_shared<const Array>(std::move(array))) {}

Value::Value(Builder& builder, const std::shared_ptr<const Array>& array)
    : Value(Parts{&builder, array->dtype, 0, Layout::row_major(array->shape), array,
                  array->vocabulary}) {
  builder.admit(array->shape);
}

Value::Value(Builder& builder, DType dtype, expr::Id node, const Shape& shape,
             const expr::Names& names) {
  builder.admit(shape);
  Layout layout{0, std::vector<Axis>(shape.size())};
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    layout.axes[axis] = {shape[axis], builder.graph().type(node).stride(names[axis])};
  *this = Value(Parts{&builder, dtype, node, std::move(layout), nullptr, nullptr});
}

expr::Graph& Value::graph() const { return builder().graph(); }

std::vector<Scalar> Value::cells() const {
  builder().budget().spend_cells(size(), double{sizeof(Scalar)} / sizeof(double));
  std::vector<Scalar> result;
  for_each_cell<1>({&layout()}, [&](const auto& at) { result.push_back(array()->at(at[0])); });
  return result;
}

Ints Value::integers() const {
  builder().budget().spend_cells(size());
  Ints result;
  for_each_cell<1>({&layout()}, [&](const auto& at) {
    result.push_back(static_cast<std::int64_t>(array()->at(at[0]).to_integer()));
  });
  return result;
}

std::optional<Scalar> Value::splat() const {
  if (!is_constant() || distinct_size() != 1) return std::nullopt;
  return array()->at(layout().base);
}

Value Value::with_layout(Layout layout) const {
  const Shape sizes = layout.shape();
  builder().admit(sizes);
  if (cell_count(sizes) == 0) return Value(builder(), Array(dtype(), sizes));
  return Value(Parts{&builder(), dtype(), node(), std::move(layout), array(), vocabulary()});
}

Value Value::with_node(expr::Id node) const {
  return Value(Parts{&builder(), dtype(), node, layout(), array(), vocabulary()});
}

Value Value::with_dtype(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  return Value(Parts{&builder(), dtype, node(), layout(), array(), vocabulary()});
}

Value Value::with_vocabulary(std::shared_ptr<const Strings> vocabulary) const {
  return Value(Parts{&builder(), dtype(), node(), layout(), array(), std::move(vocabulary)});
}

Value Value::like(const Scalar& number) const { return builder().scalar(number, dtype()); }

Builder& Value::builder() const { return *parts_->builder; }

DType Value::dtype() const { return parts_->dtype; }

const Layout& Value::layout() const { return parts_->layout; }

Shape Value::shape() const { return parts_->layout.shape(); }

std::int64_t Value::rank() const { return std::ssize(parts_->layout.axes); }

std::int64_t Value::dim(std::int64_t axis) const { return axis_at(axis).size; }

bool Value::varies(std::int64_t axis) const { return axis_at(axis).varies(); }

std::int64_t Value::size() const { return cell_count(shape()); }

std::int64_t Value::distinct_size() const {
  std::int64_t count = 1;
  for (const Axis& axis : parts_->layout.axes)
    count *= axis.varies() ? axis.size : std::min<std::int64_t>(axis.size, 1);
  return count;
}

bool Value::is_constant() const { return parts_->array != nullptr; }

const std::shared_ptr<const Array>& Value::array() const { return parts_->array; }

expr::Id Value::node() const { return parts_->node; }

const std::shared_ptr<const Strings>& Value::vocabulary() const { return parts_->vocabulary; }

const Axis& Value::axis_at(std::int64_t axis) const {
  return parts_->layout.axes[normalize_axis(axis, rank())];
}

Builder::Builder(const Limits& limits)
    : graph_(std::make_unique<expr::Graph>()),
      limits_(limits),
      budget_(std::make_unique<Budget>(limits)),
      ranges_(std::make_unique<expr::Ranges>()),
      open_sizes_(std::make_unique<OpenSizes>()) {
  graph_->observe([this] { budget_->spend_nodes(cost_of_ir_node); });
}

Builder::~Builder() = default;

template <typename Number>
Value Builder::vector(const std::vector<Number>& numbers, DType dtype, std::string name) {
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

template Value Builder::vector(const std::vector<std::int64_t>&, DType, std::string);
template Value Builder::vector(const std::vector<float>&, DType, std::string);
template Value Builder::vector(const std::vector<double>&, DType, std::string);

expr::Range Builder::range_of(const Value& x) {
  if (x.size() == 0) return {0, 0};
  if (x.is_constant()) {
    const auto [low, high] = std::ranges::minmax(
        x.with_layout(x.layout().without_repeats()).cells(), {}, &Scalar::number);
    return {low.number(), high.number()};
  }
  const expr::Range range = ranges_->of({*graph_, x.node()});
  const bool is_narrow = is_integer(x.dtype()) && info(x.dtype()).bits < 64;
  return is_narrow ? range.within({lowest(x.dtype()), highest(x.dtype())}) : range;
}

Value Builder::bounded(const Value& x, expr::Range range) {
  if (!x.is_constant()) ranges_->assume(x.node(), range);
  return x;
}

void Builder::admit(const Shape& shape) {
  check_size(shape, limits_);
  budget_->spend_nodes(static_cast<double>(2 + shape.size()) * cost_of_axis);
}

Array Builder::allocate(DType dtype, const Shape& shape) {
  check_size(shape, limits_);
  budget_->spend_cells(cell_count(shape));
  return {dtype, shape};
}

Value Builder::stored(const std::shared_ptr<const Array>& array) {
  // A loop's body names the same weights in every turn.
  return stored_.insert(array).second ? stored_once(array) : Value(*this, array);
}

Value Builder::stored_once(const std::shared_ptr<const Array>& array) {
  budget_->allow_for_cells(array->size() - array->implied_cells);
  budget_->spend_cells(array->implied_cells);
  return {*this, array};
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

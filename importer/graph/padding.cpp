#include "importer/graph/padding.h"

#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

Value true_size(const Item& item, std::int64_t axis) {
  if (item.length && item.length->axis != axis) throw cannot_take_padding();
  const Value& x = item.tensor();
  return item.length ? item.length->count
                     : x.builder().scalar(Scalar::integer(x.dim(axis)), DType::int64);
}

}  // namespace

Item padded(const Value& tensor, std::int64_t axis, const Value& count) {
  const auto room = static_cast<double>(tensor.dim(axis));
  const Value total = reshape(count, {});
  const auto clipped = [&](const Scalar& a) { return select(a <= room, a, room); };
  Item item(tensor, Length{axis, map(total, DType::int64, clipped)});
  item.overflow =
      map(total, DType::boolean, [&](const Scalar& a) { return select(a <= room, 0, 1); });
  return item;
}

Value fill_padding(const Value& x, const std::optional<Length>& length, const Scalar& fill) {
  if (!length) return x;
  const Value is_real = compare(Builtin::less, positions_along(x, length->axis), length->count);
  return join(is_real, x, x.dtype(),
              [&](const Scalar& real, const Scalar& cell) { return select(real, cell, fill); });
}

std::optional<Length> common_length(std::span<const Item* const> inputs, std::int64_t result_rank) {
  std::optional<Length> common;
  for (const Item* input : inputs) {
    if (!input->length) continue;
    const Length own{input->length->axis + result_rank - input->tensor().rank(),
                     input->length->count};
    if (common && (common->axis != own.axis || place(common->count, {}) != place(own.count, {}))) {
      throw unsupported("its inputs have different sizes that depend on the data");
    }
    common = own;
  }
  for (const Item* input : inputs) {
    if (!common || input->length || !input->is_tensor()) continue;
    const std::int64_t axis = common->axis - result_rank;
    if (-axis <= input->tensor().rank() && input->tensor().dim(axis) != 1) {
      throw unsupported("one input has a fixed size where another's depends on the data");
    }
  }
  return common;
}

const Value& unpadded(const Item& item) {
  if (item.length) throw cannot_take_padding();
  return item.tensor();
}

Item choose(const Value& condition, const Item& if_true, const Item& if_false) {
  const Value& x = if_true.tensor();
  const Value& y = if_false.tensor();
  if (x.dtype() != y.dtype()) throw invalid("it chooses between values of different types");
  const std::optional<Length>& length = if_true.length ? if_true.length : if_false.length;
  if (!length && x.shape() == y.shape()) return branch(condition, x, y);

  const Shape shape = x.shape();
  const std::int64_t axis =
      length ? length->axis : std::ranges::mismatch(shape, y.shape()).in1 - shape.begin();
  if (x.rank() != y.rank() ||
      remove_axes(shape, {axis}, false) != remove_axes(y.shape(), {axis}, false)) {
    throw unsupported("it chooses between the shapes {} and {} at run time", to_string(shape),
                      to_string(y.shape()));
  }
  const auto widened = [&](const Value& side) {
    return pad(side, axis, 0, std::max(x.dim(axis), y.dim(axis)) - side.dim(axis), side.like(0));
  };
  const Value size = true_size(if_true, axis);
  const Value count = where(condition, size, true_size(if_false, axis));
  const Value first = widened(x);
  return {branch(condition, first, widened(y)), Length{axis, count}};
}

Item append(const Item& first, const Item& second, std::int64_t axis) {
  const Value both = concat({first.tensor(), second.tensor()}, axis);
  const Value size = true_size(first, axis);
  const auto room = static_cast<double>(first.tensor().dim(axis));
  const auto last = static_cast<double>(both.dim(axis) - 1);
  const Value sources = join(both.builder().iota(both.dim(axis)), size, DType::int64,
                             [&](const Scalar& i, const Scalar& used) {
                               return select(i < used, i, minimum((i - used) + room, last));
                             });
  return {take(both, axis, sources), Length{axis, size + true_size(second, axis)}};
}

std::optional<Value> either_overflow(const std::optional<Value>& a, const std::optional<Value>& b) {
  if (!a || !b) return a ? a : b;
  return place(*a, {}) == place(*b, {}) ? *a : maximum(*a, *b);
}

Value show_overflow(const Value& x, const std::optional<Value>& overflow) {
  if (!overflow) return x;
  return join(x, *overflow, x.dtype(), [](const Scalar& cell, const Scalar& failed) {
    return select(failed, not_a_number, cell);
  });
}

Failure cannot_take_padding() {
  return unsupported("it cannot take an input whose size depends on the data")
      .with_hint("cellwise operators, Shape, Size, Gather and the reductions can");
}

}  // namespace onnx2expr::importer

#include "importer/graph/padding.h"

#include "expr/ir/term.h"
#include "importer/builder/builder.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

/// Whether one overflow is the other, or a sum of a few that has it.
bool covers(expr::Term all, expr::Term one, int depth = 8) {
  const bool is_sum = all->is_call(Builtin::add);
  return all == one ||
         (is_sum && depth > 0 &&
          (covers(all.left(), one, depth - 1) || covers(all.right(), one, depth - 1)));
}

}  // namespace

Value true_size(const Item& item, std::int64_t axis) {
  if (item.length && item.length->axis != axis) throw cannot_take_padding();
  const Value& x = item.tensor();
  return item.length ? item.length->count
                     : x.builder().scalar(Scalar::integer(x.dim(axis)), DType::int64);
}

Item padded(const Value& tensor, std::int64_t axis, const Value& count) {
  const auto room = static_cast<double>(tensor.dim(axis));
  const Value total = reshape(count, {});
  const auto clipped = [&](const Scalar& a) { return select(a <= room, a, room); };
  Item item(tensor,
            Length{axis, tensor.builder().bounded(map(total, DType::int64, clipped), {0, room})});
  item.overflow = exceeds(total, tensor.dim(axis));
  return item;
}

Value exceeds(const Value& count, std::int64_t room) {
  return map(reshape(count, {}), DType::boolean,
             [&](const Scalar& a) { return select(a <= static_cast<double>(room), 0, 1); });
}

std::optional<std::int64_t> modest_bound(const Value& count) {
  // Far less than the types of 16 bits hold, whose bounds say nothing of the model.
  constexpr double modest = 4096;
  const double most = count.builder().range_of(count).high;
  return most <= modest ? std::optional(static_cast<std::int64_t>(std::max(most, 0.0)))
                        : std::nullopt;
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

Value any_of(const Value& flags) {
  const Value count =
      reduce(flags.with_dtype(DType::float32), Aggregator::sum, axes_between(0, flags.rank()));
  return reshape(count, {}).with_dtype(DType::boolean);
}

std::optional<Value> either_overflow(const std::optional<Value>& a, const std::optional<Value>& b) {
  if (!a || !b) return a ? a : b;
  const expr::Term first(a->graph(), place(*a, {}));
  const expr::Term second = first.at(place(*b, {}));
  return covers(first, second) ? *a : covers(second, first) ? *b : *a + *b;
}

Value show_overflow(const Value& x, const std::optional<Value>& overflow) {
  if (!overflow) return x;
  return join(x, *overflow, x.dtype(), [](const Scalar& cell, const Scalar& failed) {
    return select(failed, not_a_number, cell);
  });
}

Error cannot_take_padding() {
  return unsupported("it cannot take an input whose size depends on the data")
      .with_hint(
          "cellwise operators, products, look-ups and reductions can; else export the model with a "
          "fixed size and a mask");
}

}  // namespace onnx2expr::importer

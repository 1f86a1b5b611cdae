#include "importer/builder/builder.h"

#include <algorithm>

#include "expr/base/error.h"
#include "expr/syntax/forms.h"
#include "importer/builder/placement.h"

namespace onnx2expr::importer {
namespace {

// From this many inputs on, a vector's weights are faster stored as (outputs, inputs).
constexpr std::int64_t min_inputs_for_rows = 512;
// What a multiplication of floats takes, in the time of folding one cell of a formula.
constexpr double cost_of_float_product = 1.0 / 16;

// The last three axes of a product in standard form. Batch axes come before them.
constexpr std::int64_t row_axis = -3;
constexpr std::int64_t inner_axis = -2;
constexpr std::int64_t column_axis = -1;

bool stored_before(const Value& x, std::int64_t first, std::int64_t second) {
  const Axes order = storage_order(x);
  const auto position = [&](std::int64_t axis) {
    return std::ranges::find(order, normalize_axis(axis, x.rank()));
  };
  return position(first) <= position(second);
}

/// Whether the operand's own axis should be stored before the summed one.
bool own_axis_first(const Value& operand, std::int64_t own, const Value& other) {
  if (!operand.is_constant()) return stored_before(operand, own, inner_axis);
  const bool other_is_vector = other.distinct_size() == other.dim(inner_axis);
  return other_is_vector ? operand.dim(inner_axis) >= min_inputs_for_rows : own == row_axis;
}

Value fold_product(const Value& x, const Value& y, const Shape& shape) {
  const Shape full = broadcast(x.shape(), y.shape());
  const auto* xs = std::get_if<std::vector<float>>(&x.array()->cells);
  const auto* ys = std::get_if<std::vector<float>>(&y.array()->cells);
  const bool floats = is_float(x.dtype()) && xs != nullptr && ys != nullptr;
  x.builder().budget().spend_cells(cell_count(full), floats ? cost_of_float_product : 2);
  const auto spread = [&](const Value& operand) {
    Layout layout = operand.layout();
    for (std::size_t axis = 0; axis < full.size(); ++axis) {
      if (layout.axes[axis].size != full[axis]) layout.axes[axis] = {full[axis], 0};
    }
    std::swap(layout.axes[full.size() - 2], layout.axes.back());
    return layout;
  };
  const Layout left = spread(x);
  const Layout right = spread(y);
  Array result = x.builder().allocate(x.dtype(), shape);
  const auto add_up = [&, count = x.dim(inner_axis)](auto total, auto product) {
    std::int64_t next = 0;
    std::int64_t terms = 0;
    for_each_cell<2>({&left, &right}, [&](const auto& at) {
      total = total + product(at[0], at[1]);
      if (++terms < count) return;
      result.set(next++, std::exchange(total, 0));
      terms = 0;
    });
  };
  if (floats) {
    add_up(0.0, [&](std::int64_t i, std::int64_t j) { return double{(*xs)[i]} * (*ys)[j]; });
  } else {
    add_up(Scalar(0),
           [&](std::int64_t i, std::int64_t j) { return x.array()->at(i) * y.array()->at(j); });
  }
  return {x.builder(), std::move(result)};
}

/// The product of [batch..., rows, inner, 1] and [batch..., 1, inner, columns].
Value multiply(const Value& x, const Value& y) {
  const Shape shape = remove_axes(broadcast(x.shape(), y.shape()), {inner_axis}, true);
  if (x.is_constant() && y.is_constant()) return fold_product(x, y, shape);

  const bool rows_first = own_axis_first(x, row_axis, y);
  const bool columns_first = own_axis_first(y, column_axis, x);
  Axes order = axes_between(-x.rank(), row_axis);
  if (rows_first) order.push_back(row_axis);
  if (columns_first) order.push_back(column_axis);
  order.push_back(inner_axis);
  if (!rows_first) order.push_back(row_axis);
  if (!columns_first) order.push_back(column_axis);
  order = normalize_axes(order, x.rank());
  std::erase_if(order, [&](std::int64_t axis) { return x.dim(axis) == 1 && y.dim(axis) == 1; });

  expr::Names names = name_axes(std::array{x, y}, order);
  const auto place_factor = [&](const Value& operand) {
    expr::Names own = names;
    for (std::int64_t axis = 0; axis < operand.rank(); ++axis) {
      if (operand.dim(axis) == 1) own[axis].clear();
    }
    return place_fully(operand, own);
  };
  const expr::Id left = place_factor(x);
  const expr::Id product = x.graph().call(Builtin::multiply, {left, place_factor(y)});
  const std::string summed = std::exchange(names[x.rank() + inner_axis], "");
  const expr::Id sum = expr::reduce_over(x.graph(), product, Aggregator::sum, {summed});
  return loosely_rounded(wrapped({x.builder(), x.dtype(), sum, shape, names}));
}

/// The axes of a product, by the part that they play.
struct Roles {
  Axes batch;
  Axes left;
  Axes summed;
  Axes right;
  Axes idle;  ///< Neither operand varies.
};

bool is_open_axis(const Value& x, const Value& y, std::int64_t axis) {
  return x.builder().open_sizes().is_open(std::max(x.dim(axis), y.dim(axis)));
}

Roles find_roles(const Value& x, const Value& y, const Axes& summed) {
  Roles roles{.batch = {}, .left = {}, .summed = summed, .right = {}, .idle = {}};
  for (const std::int64_t axis : other_axes(summed, x.rank())) {
    (x.varies(axis) ? (y.varies(axis) ? roles.batch : roles.left)
                    : (y.varies(axis) ? roles.right : roles.idle))
        .push_back(axis);
  }
  for (Axes* own : {&roles.left, &roles.right}) {
    if (own->size() < 2) continue;
    const auto is_open = [&](auto axis) { return is_open_axis(x, y, axis); };
    std::ranges::copy_if(*own, std::back_inserter(roles.batch), is_open);
    std::erase_if(*own, is_open);
  }
  // Axes merge for nothing when they are taken in the order in which they are stored.
  const auto sort_as_stored = [](Axes& axes, const Value& operand) {
    const Axes order = storage_order(operand);
    std::ranges::stable_sort(axes, {}, [&](auto axis) { return std::ranges::find(order, axis); });
  };
  sort_as_stored(roles.left, x);
  sort_as_stored(roles.right, y);
  sort_as_stored(roles.summed, x.is_constant() ? y : x);
  return roles;
}

}  // namespace

Value contract(const Value& x, const Value& y, const Axes& axes) {
  const Shape full = broadcast(x.shape(), y.shape());
  const Axes summed = normalize_axes(axes, x.rank());
  const Shape shape = remove_axes(full, summed, true);
  const std::int64_t terms = cell_count(project(full, summed));
  if (cell_count(full) == 0) return x.builder().filled(shape, 0, x.dtype());
  if (terms == 1) return x * y;
  if (std::ranges::any_of(summed, [&](auto axis) { return is_open_axis(x, y, axis); }))
    return reduce(x * y, Aggregator::sum, summed);

  const Roles roles = find_roles(x, y, summed);
  const Axes order = concatenated(
      concatenated(concatenated(concatenated(roles.batch, roles.left), roles.summed), roles.right),
      roles.idle);
  const auto standard_form = [&](const Value& operand) {
    Layout layout = operand.layout().without_repeats();
    for (const std::int64_t axis : summed) layout.axes[axis].size = full[axis];
    const Shape own = layout.shape();
    return reshape(
        transpose(operand.with_layout(layout), order),
        concatenated(project(own, roles.batch), {cell_count(project(own, roles.left)), terms,
                                                 cell_count(project(own, roles.right))}));
  };
  const Value left = standard_form(x);
  const Value product = multiply(left, standard_form(y));

  Axes restore(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) restore[order[i]] = static_cast<std::int64_t>(i);
  const Shape distinct = remove_axes(shape, roles.idle, true);
  return broadcast_to(transpose(reshape(product, project(distinct, order)), restore), shape);
}

Value matmul(const Value& x, const Value& y) {
  if (x.rank() == 0 || y.rank() == 0 || x.dim(-1) != y.dim(y.rank() == 1 ? 0 : -2)) {
    throw invalid("cannot multiply matrices of shapes {} and {}", to_string(x.shape()),
                  to_string(y.shape()));
  }
  const Value left = unsqueeze(x.rank() == 1 ? unsqueeze(x, {0}) : x, {column_axis});
  const Value right = unsqueeze(y.rank() == 1 ? unsqueeze(y, {1}) : y, {row_axis});
  const std::int64_t rank = std::max(left.rank(), right.rank());
  Axes spent = {inner_axis};
  if (x.rank() == 1) spent.push_back(row_axis);
  if (y.rank() == 1) spent.push_back(column_axis);
  return squeeze(contract(with_rank(left, rank), with_rank(right, rank), {inner_axis}), spent);
}

}  // namespace onnx2expr::importer

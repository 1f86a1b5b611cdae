#include "expr/optimize/product.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// More would be hard to read.
constexpr std::int64_t max_separate_products = 16;

/// Some axes, from the outermost in storage to the innermost.
Names as_stored(const View& view, Names axes) {
  std::ranges::stable_sort(axes, std::greater(), [&](const std::string& name) {
    return view.size(name) > 1 ? std::abs(view.axes.at(name)[1]) : 0;
  });
  return axes;
}

Names axes_where(const View& view, const auto& holds) {
  Names names = view.names();
  std::erase_if(names, std::not_fn(holds));
  return as_stored(view, std::move(names));
}

/// Axes that play one part in a product, and so become one dimension.
struct Role {
  Names axes;
  std::string name = {};
};

View grouped(View view, std::initializer_list<Role> roles) {
  std::map<std::string, std::string> names;
  // No dimension has such a name, so none is overwritten on the way.
  for (const Role& role : roles) {
    view = view.merged(role.axes, '#' + role.name);
    names['#' + role.name] = role.name;
  }
  return view.renamed(names);
}

/// The axes of `role` as they lie in a dimension of `result`'s source.
void add_axes(View& result, const Role& role, const View& operand) {
  std::int64_t stride = result.source.type().stride(role.name);
  for (const std::string& axis : std::views::reverse(role.axes)) {
    Positions& offsets = result.axes.try_emplace(axis, operand.size(axis)).first->second;
    for (std::size_t i = 0; i < offsets.size(); ++i)
      offsets[i] += static_cast<std::int64_t>(i) * stride;
    stride *= operand.size(axis);
  }
}

/// `batch` is stored outermost, and the others in each order.
void add_orders(const View& a, const View& b, Role batch, std::array<Role, 3> roles,
                std::vector<View>& all) {
  auto& [rows, inner, columns] = roles;
  std::vector<Role*> order;
  for (Role& role : roles) {
    if (!role.axes.empty()) order.push_back(&role);
  }
  batch.name = "d0";
  do {
    for (std::size_t i = 0; i < order.size(); ++i)
      order[i]->name = fmt::format("d{}", i + (batch.axes.empty() ? 0 : 1));
    const Term left = grouped(a, {batch, rows, inner}).term();
    View result{sum_over(left * grouped(b, {batch, inner, columns}).term(), {inner.name})};
    add_axes(result, batch, a);
    add_axes(result, rows, a);
    add_axes(result, columns, b);
    all.push_back(std::move(result));
  } while (std::ranges::next_permutation(order).found);
}

/// A product of a vector and a matrix for each position in the batch.
View one_by_one(const View& a, const View& b, const Names& batch_axes,
                const std::array<Role, 3>& roles) {
  const Role batch{batch_axes, "d0"};
  const Role rows{roles[0].axes, "d2"};
  const Role inner{roles[1].axes, "d1"};
  const Role columns{roles[2].axes, "d2"};
  const View left = grouped(a, {batch, rows, inner});
  const View right = grouped(b, {batch, inner, columns});
  std::vector<Term> products;
  for (std::int64_t i = 0; i < left.size(batch.name); ++i) {
    products.push_back(sum_over(
        left.fixed(batch.name, i).term() * right.fixed(batch.name, i).term(), {inner.name}));
  }
  View result{concat_all(products, batch.name)};
  add_axes(result, batch, a);
  add_axes(result, rows, a);
  add_axes(result, columns, b);
  return result;
}

}  // namespace

std::optional<Product> Product::of(Term term) {
  if (!term->is_reduce(Aggregator::sum) || !term.operand()->is_call(Builtin::multiply) ||
      !term.operand().type().is_dense())
    return std::nullopt;
  Product product{term.operand().left(), term.operand().right(), reduced_by(term)};
  const Type& left = product.left.type();
  const Type& right = product.right.type();
  const auto is_in_both = [&](const std::string& name) {
    return left.find(name) != nullptr && right.find(name) != nullptr;
  };
  const bool fits = !product.summed.empty() && std::ranges::all_of(product.summed, is_in_both) &&
                    left.cell() == right.cell() && left.cell() <= CellType::float32;
  return fits ? std::optional(std::move(product)) : std::nullopt;
}

std::vector<View> orientations(View a, View b, const Names& summed) {
  const auto is_summed = [&](const std::string& name) {
    return std::ranges::count(summed, name) > 0;
  };
  for (auto [own, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const Names alone =
        axes_where(*own, [&](const auto& name) { return is_summed(name) && !other->has(name); });
    if (!alone.empty()) *own = View::of(reduce_view(*own, Aggregator::sum, alone));
  }
  // Weights take any order for nothing.
  const View& leader = a.source->is_known ? b : a;
  const Role inner{axes_where(leader, is_summed)};
  if (inner.axes.empty()) return {View::whole(times(a.term(), b.term()))};
  const Role batch{axes_where(
      leader, [&](const auto& name) { return a.has(name) && b.has(name) && !is_summed(name); })};
  const Role rows{axes_where(a, [&](const auto& name) { return !b.has(name); })};
  const Role columns{axes_where(b, [&](const auto& name) { return !a.has(name); })};
  std::vector<View> all;
  add_orders(a, b, batch, {rows, inner, columns}, all);
  if (batch.axes.empty() || rows.axes.empty() == columns.axes.empty()) return all;
  // The backend has no kernel for a batch of vectors. It may be faster to multiply each by itself,
  // or with all the matrices, and to keep the diagonal.
  const auto with_batch = [&](const Role& role) {
    Role both = batch;
    std::ranges::copy(role.axes, std::back_inserter(both.axes));
    return both;
  };
  add_orders(a, b, {}, {with_batch(rows), inner, with_batch(columns)}, all);
  if (batch.axes.size() == 1 && a.size(batch.axes[0]) <= max_separate_products)
    all.push_back(one_by_one(a, b, batch.axes, {rows, inner, columns}));
  return all;
}

Term reduce_view(const View& view, Aggregator aggregator, const Names& axes) {
  const Names stored = as_stored(view, view.names());
  const Names own = view.source.type().names();
  const Names sorted = own.size() == stored.size() ? own : view.names();
  std::map<std::string, std::string> there;
  std::map<std::string, std::string> back;
  for (std::size_t i = 0; i < stored.size(); ++i) back[there[stored[i]] = sorted[i]] = stored[i];
  Names reduced = axes;
  for (std::string& name : reduced) name = there.at(name);
  const Term cells = view.renamed(there).term();
  return View::whole(cells.at(reduce_over(cells.graph(), cells.id(), aggregator, reduced)))
      .renamed(back)
      .term();
}

}  // namespace onnx2expr::expr

#include "expr/eval/matrix_product.h"

#include <algorithm>

#include <Eigen/Core>

#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

/// With the dimensions in that order.
Positions offsets_along(Term term, std::initializer_list<Type> groups) {
  Names order;
  for (const Type& group : groups) std::ranges::copy(group.names(), std::back_inserter(order));
  return View::whole(term).merged(order, "").axes.at("");
}

/// The dimensions of `type` that `other` lacks.
Type only_in(const Type& type, const Type& other) {
  std::vector<Dimension> dimensions = type.dimensions();
  std::erase_if(dimensions,
                [&](const Dimension& each) { return other.find(each.name) != nullptr; });
  return {type.cell(), std::move(dimensions)};
}

}  // namespace

bool MatrixProduct::takes(Term term) {
  if (!term->is_reduce(Aggregator::sum) || !term.operand()->is_call(Builtin::multiply) ||
      term.type().is_scalar() || !term.operand().type().is_dense())
    return false;
  const Type& left = term.operand().left().type();
  const Type& right = term.operand().right().type();
  const Names summed = term.operand().type().without(term.type().names()).names();
  return left.cell() == CellType::float32 && right.cell() == CellType::float32 &&
         std::ranges::all_of(summed, [&](const std::string& name) {
           return left.find(name) != nullptr && right.find(name) != nullptr;
         });
}

MatrixProduct::MatrixProduct(Term term, const Tensor* left, const Tensor* right) {
  const Term a = term.operand().left();
  const Term b = term.operand().right();
  const Type rows = only_in(a.type(), b.type());
  const Type inner = only_in(a.type(), term.type());
  const Type columns = only_in(b.type(), a.type());
  const Type batch = only_in(only_in(term.type(), rows), columns);
  rows_ = rows.size();
  inner_ = inner.size();
  columns_ = columns.size();
  result_ = offsets_along(term, {batch, rows, columns});
  const auto operand = [](const Tensor* fixed, Positions offsets) {
    return fixed == nullptr ? Operand{std::move(offsets)} : Operand{{}, arranged(*fixed, offsets)};
  };
  operands_ = {operand(left, offsets_along(a, {batch, rows, inner})),
               operand(right, offsets_along(b, {batch, inner, columns}))};
}

std::vector<float> MatrixProduct::arranged(const Tensor& tensor, const Positions& offsets) {
  std::vector<float> cells(offsets.size());
  std::ranges::transform(offsets, cells.begin(),
                         [&](std::int64_t at) { return static_cast<float>(tensor.cells[at]); });
  return cells;
}

std::vector<double> MatrixProduct::of(const Tensor& left, const Tensor& right) const {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const std::array own = {arranged(left, operands_[0].offsets),
                          arranged(right, operands_[1].offsets)};
  const float* a = (own[0].empty() ? operands_[0].fixed : own[0]).data();
  const float* b = (own[1].empty() ? operands_[1].fixed : own[1]).data();
  std::vector<double> cells(result_.size());
  for (auto offset = result_.begin(); offset != result_.end();) {
    const Matrix product =
        Eigen::Map<const Matrix>(a, rows_, inner_) * Eigen::Map<const Matrix>(b, inner_, columns_);
    for (const float cell : std::span(product.data(), product.size())) cells[*offset++] = cell;
    a += rows_ * inner_;
    b += inner_ * columns_;
  }
  return cells;
}

}  // namespace onnx2expr::expr

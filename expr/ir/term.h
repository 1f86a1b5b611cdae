#pragma once

#include <algorithm>
#include <concepts>
#include <vector>

#include "expr/ir/graph.h"

namespace onnx2expr::expr {

/// A node with its graph, so that it can be taken apart and built upon like a value.
class Term {
 public:
  Term(Graph& graph, Id id) : graph_(&graph), id_(id) {}

  Graph& graph() const { return *graph_; }
  Id id() const { return id_; }
  const Node& node() const { return (*graph_)[id_]; }
  const Node* operator->() const { return &node(); }
  const Type& type() const { return graph_->type(id_); }
  bool operator==(const Term&) const = default;

  Term operand() const { return at((*this)->operand()); }
  Term left() const { return at((*this)->left()); }
  Term right() const { return at((*this)->right()); }
  Term body() const { return at((*this)->body()); }

  /// Other nodes of the same graph.
  Term at(Id id) const { return {*graph_, id}; }
  Term number(double value) const { return at(graph_->number(value)); }
  Term argument() const { return at(graph_->argument(0)); }

  static Term call(Builtin builtin, const std::vector<Term>& operands) {
    Ids ids(operands.size());
    std::ranges::transform(operands, ids.begin(), &Term::id);
    return operands[0].at(operands[0].graph().call(builtin, std::move(ids)));
  }

 private:
  Graph* graph_;
  Id id_;
};

inline Term map(Term tensor, Term body) {
  return tensor.at(tensor.graph().map(tensor.id(), body.id()));
}

/// A Term or a Pattern. Both have these operators, which build just what they spell; see forms.h
/// for the spellings that are safe outside a lambda.
template <typename T>
concept Symbolic = requires(const T& x) {
  { x.number(0) } -> std::same_as<T>;
  { T::call(Builtin::add, {x, x}) } -> std::same_as<T>;
};

template <Symbolic T>
T binary(Builtin builtin, const T& left, const T& right) {
  return T::call(builtin, {left, right});
}
template <Symbolic T>
T binary(Builtin builtin, const T& left, double right) {
  return T::call(builtin, {left, left.number(right)});
}
template <Symbolic T>
T binary(Builtin builtin, double left, const T& right) {
  return T::call(builtin, {right.number(left), right});
}

template <typename L, typename R>
concept Operands = Symbolic<L> || Symbolic<R>;

// clang-format off
template <typename L, Operands<L> R> auto operator+(const L& l, const R& r) { return binary(Builtin::add, l, r); }
template <typename L, Operands<L> R> auto operator-(const L& l, const R& r) { return binary(Builtin::subtract, l, r); }
template <typename L, Operands<L> R> auto operator*(const L& l, const R& r) { return binary(Builtin::multiply, l, r); }
template <typename L, Operands<L> R> auto operator/(const L& l, const R& r) { return binary(Builtin::divide, l, r); }
template <typename L, Operands<L> R> auto operator<(const L& l, const R& r) { return binary(Builtin::less, l, r); }
template <typename L, Operands<L> R> auto operator>(const L& l, const R& r) { return binary(Builtin::greater, l, r); }
template <typename L, Operands<L> R> auto operator>=(const L& l, const R& r) { return binary(Builtin::greater_equal, l, r); }
template <Symbolic T> T operator&&(const T& l, const T& r) { return binary(Builtin::logical_and, l, r); }
template <Symbolic T> T max(const T& x, const auto& y) { return binary(Builtin::max, x, y); }
template <Symbolic T> T min(const T& x, const auto& y) { return binary(Builtin::min, x, y); }
template <Symbolic T> T erf(const T& x) { return T::call(Builtin::erf, {x}); }
template <Symbolic T> T exp(const T& x) { return T::call(Builtin::exp, {x}); }
template <Symbolic T> T fabs(const T& x) { return T::call(Builtin::fabs, {x}); }
template <Symbolic T> T relu(const T& x) { return T::call(Builtin::relu, {x}); }
template <Symbolic T> T sigmoid(const T& x) { return T::call(Builtin::sigmoid, {x}); }
template <Symbolic T> T sqrt(const T& x) { return T::call(Builtin::sqrt, {x}); }
template <Symbolic T> T floor(const T& x) { return T::call(Builtin::floor, {x}); }
template <Symbolic T> T tanh(const T& x) { return T::call(Builtin::tanh, {x}); }
// clang-format on

}  // namespace onnx2expr::expr

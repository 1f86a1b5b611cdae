#pragma once

#include <span>

#include "expr/ir/term.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {

/// By Horner's rule, with the highest power first.
template <Symbolic T>
T polynomial(const T& x, const std::vector<double>& coefficients) {
  T sum = x * coefficients[0] + coefficients[1];
  for (const double coefficient : std::span(coefficients).subspan(2)) sum = sum * x + coefficient;
  return sum;
}

/// The backend vectorises a reduction over the outermost dimension.
inline bool has_outer_room(Term t) {
  return !t.type().is_scalar() && t.type().is_dense() && t.type().names()[0] > scratch_dimension;
}

/// The tensor goes first, because the backend keeps a NaN only in the first cell that it reduces.
template <Aggregator aggregator>
Term extreme_of(Term t, Term bounds) {
  const Id both = t.graph().concat(t.id(), bounds.id(), scratch_dimension);
  return t.at(t.graph().reduce(both, aggregator, {scratch_dimension}));
}

template <Aggregator aggregator>
Term bounded(Term t, Term bound) {
  return extreme_of<aggregator>(t, t.at(t.graph().generate(t.type().decayed(), bound.id())));
}

/// The larger of two multiples of each cell. It needs outer room.
inline Term larger_multiple(Term t, Term first, Term second) {
  const Type pair(t.type().decayed().cell(), {{scratch_dimension, 2}});
  const Term both = t * t.at(t.graph().literal(pair, {first.id(), second.id()}));
  return t.at(t.graph().reduce(both.id(), Aggregator::max, {scratch_dimension}));
}

}  // namespace onnx2expr::expr

#pragma once

#include <span>
#include <string>
#include <vector>

#include "expr/ir/term.h"

/// Spellings that mean the same in the backend and in the container, and that survive the
/// rewrites of deployment. Code that emits expressions builds them through these functions.
namespace onnx2expr::expr {

/// A dimension name that sorts before those of values, for use inside one form.
inline const std::string scratch_dimension = "c";

/// A lambda's `body` applied to one or two operands: an operator or a call where that is safe,
/// and otherwise `map` or `join`.
Id apply(Graph& graph, Id body, const Ids& operands);
Id apply(Graph& graph, Builtin builtin, const Ids& operands);
inline Term plus(Term left, Term right) {
  return left.at(apply(left.graph(), Builtin::add, {left.id(), right.id()}));
}
inline Term times(Term left, Term right) {
  return left.at(apply(left.graph(), Builtin::multiply, {left.id(), right.id()}));
}

/// One of two values of one type by a scalar, where NaN counts as true.
Term choice(Term condition, Term if_true, Term if_false);
/// A lambda's body with these for its arguments, and with what is then constant folded.
Term with_arguments(Term body, const Ids& arguments);
/// Like apply(), for operands that may be numbers.
Term apply_folding(Term body, const Ids& operands);
/// The lambda's body that a call, a map or a join applies to its operands.
Term formula_of(Term cellwise);

/// `fast` if all its cells are finite, and otherwise `plain`, which is computed only then.
Term finite_or(Term fast, Term plain);
/// A forest's score above this says that it has to be computed in another way.
inline constexpr double largest_sure_score = 1e20;
/// Whether `finite_or` made this node, or it tests for that score, so that its second branch is
/// rarely taken.
bool has_fallback(const Graph& graph, const Node& node);
/// The operands that are computed whenever the node is, or for either branch of another `if`.
inline std::span<const Id> usual_operands(const Graph& graph, const Node& node) {
  return has_fallback(graph, node) ? node.operands().first(2) : node.operands();
}

/// `tensor` with its sorted dimensions renamed to `names`; no node if they are the same.
Id rename_to(Graph& graph, Id tensor, const Names& names);

/// `value` with cells of another type. A scalar stays as it is.
Id cast_cells(Graph& graph, Id value, CellType cell);

/// A scalar rounded to the nearest float.
Id round_to_float(Graph& graph, Id scalar);
/// The scalar that `rounded` is made from in that way, if it is.
std::optional<Term> before_rounding(Term rounded);

/// `value` repeated along the dimensions of `extra`, whose cell type a scalar takes.
Id repeat(Graph& graph, Id value, const Type& extra);

/// `reduce`, naming no dimension when all of them go. With no dimensions it is `tensor` itself.
Id reduce_over(Graph& graph, Id tensor, Aggregator aggregator, Names dimensions);
inline Term sum_over(Term tensor, Names dimensions) {
  return tensor.at(
      reduce_over(tensor.graph(), tensor.id(), Aggregator::sum, std::move(dimensions)));
}
/// The dimensions that a `reduce` removes, whether or not it names them.
inline Names reduced_by(Term reduce) {
  return reduce.operand().type().without(reduce.type().names()).names();
}

/// A balanced concatenation, which copies less and nests less than a chain.
Id concat_all(Graph& graph, std::span<const Id> pieces, const std::string& dimension);
Term concat_all(const std::vector<Term>& pieces, const std::string& dimension);
/// As a concatenation counts it.
inline std::int64_t size_along(Term term, const std::string& dimension) {
  const Dimension* own = term.type().find(dimension);
  return own == nullptr ? 1 : own->size;
}
/// The operands of the concatenations along a dimension that `enters` accepts, in their order.
std::vector<Term> pieces_of(Term term, const std::string& dimension,
                            bool (*enters)(Term) = nullptr);

/// One cell at a fixed position. The cell of a literal is read without building the literal.
Id cell_at(Graph& graph, Id tensor, std::int64_t offset);

/// Weights: a number, a declared constant, or a literal when a cell is not finite, since a
/// profile cannot declare such a constant.
Id weights(Graph& graph, const Type& type, Cells cells, const std::string& label);

}  // namespace onnx2expr::expr

#pragma once

#include "expr/ir/graph.h"

/// The passes, one to a file. Each updates `roots`.
namespace onnx2expr::expr {

/// Chooses one form of each Op::either.
///
/// Vespa computes scalars in double and has no half-precision arithmetic, so it carries more digits
/// than the model. That is harmless until a comparison or a cast turns the last digit into a
/// different answer. Only the values that feed such a step take their slower, rounded form.
void settle_rounding(Graph& graph, Ids& roots);

/// Puts arithmetic on a forest's score in a lambda, if the score has other users.
///
/// The container computes `f * 2` or `exp(f)` in place, in the value that it keeps for the function
/// `f`, when that value is a plain double.
void protect_shared_doubles(Graph& graph, Ids& roots);

/// Moves scales and shifts on either side of a dense layer into its weights, and merges consecutive
/// layers where one is cheaper than two.
void fold_into_weights(Graph& graph, Ids& roots);

/// Splits a dense layer over a concatenation into the query's part and the document's, and gathers
/// the terms of a sum that need no document.
void split_query_work(Graph& graph, Ids& roots);

/// Makes one lambda of cellwise operations on one tensor, such as a spelled-out GELU, where that is
/// cheaper.
void fuse_cellwise(Graph& graph, Ids& roots);

/// Computes tanh and the sigmoid through `exp`, erf on large tensors as a rational function, and
/// sums of squares as dot products.
void use_cheaper_functions(Graph& graph, Ids& roots);

/// Computes ReLU, leaky ReLU and clipping as a maximum over an outer dimension, which the backend
/// vectorises. The container loses NaN in that form. Returns whether anything changed.
bool vectorize_activations(Graph& graph, Ids& roots);

}  // namespace onnx2expr::expr

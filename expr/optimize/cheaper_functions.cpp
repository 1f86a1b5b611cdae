#include <array>

#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// Below these sizes, the extra instructions cost more than they save.
constexpr std::int64_t min_cells_for_sigmoid = 32;
constexpr std::int64_t min_cells_for_dot_product = 64;
// This one pays from about 50 cells, but is hard to read.
constexpr std::int64_t min_cells_for_rational_erf = 1024;

/// `1 - 2 / (exp(2a) + 1)`. It stays in a lambda, where double arithmetic keeps it accurate near 0.
Id tanh_through_exp(Graph& graph, Id tensor) {
  const Id power = graph.call(
      Builtin::exp, {graph.call(Builtin::multiply, {graph.argument(0), graph.number(2)})});
  const Id part = graph.call(Builtin::divide,
                             {graph.number(2), graph.call(Builtin::add, {power, graph.number(1)})});
  return graph.map(tensor, graph.call(Builtin::subtract, {graph.number(1), part}));
}

Id sigmoid_through_exp(Graph& graph, Id tensor) {
  const Id power =
      graph.call(Builtin::exp, {graph.call(Builtin::multiply, {tensor, graph.number(-1)})});
  return graph.map(graph.call(Builtin::add, {power, graph.number(1)}),
                   graph.call(Builtin::divide, {graph.number(1), graph.argument(0)}));
}

/// By Horner's rule, with the highest power first.
Id polynomial(Graph& graph, Id x, std::span<const double> coefficients) {
  Id sum = graph.number(coefficients[0]);
  for (const double coefficient : coefficients.subspan(1)) {
    const Id product = graph.call(Builtin::multiply, {x, sum});
    sum = graph.call(Builtin::add, {product, graph.number(coefficient)});
  }
  return sum;
}

/// `x P(x^2) / Q(x^2)`, a minimax fit on [-4, 4], beyond which erf is 1 in float. Computed in float
/// it is within 5e-7, and its two dozen vector operations take a quarter of the time of calling
/// erf.
Id erf_as_rational(Graph& graph, Id tensor) {
  constexpr std::array numerator = {1.97482856e-06, 0.000288042616, 0.00400368092,
                                    0.0534675829,   0.196249741,    1.12837898};
  constexpr std::array denominator = {3.74809113e-05, 0.00121636928, 0.0154444899,
                                      0.116476746,    0.507252963,   1.0};
  const Id above =
      apply(graph, graph.call(Builtin::max, {graph.argument(0), graph.number(-4)}), {tensor});
  const Id x =
      apply(graph, graph.call(Builtin::min, {graph.argument(0), graph.number(4)}), {above});
  const Id square = graph.call(Builtin::multiply, {x, x});
  const Id top = graph.call(Builtin::multiply, {x, polynomial(graph, square, numerator)});
  return graph.call(Builtin::divide, {top, polynomial(graph, square, denominator)});
}

/// The sum or the mean of all squares of a value that has a function anyway.
std::optional<Id> squares_as_dot_product(Graph& graph, const Rewriter& rewriter, const Node& node) {
  if (!node.is_reduce(Aggregator::sum) && !node.is_reduce(Aggregator::avg)) return std::nullopt;
  const Node& squares = graph[node.children[0]];
  if (!node.names.empty() || squares.op != Op::map ||
      squares.type->size() < min_cells_for_dot_product || rewriter.is_shared(node.children[0]) ||
      !rewriter.is_shared(squares.children[0]) ||
      squares.children[1] !=
          graph.call(Builtin::multiply, {graph.argument(0), graph.argument(0)})) {
    return std::nullopt;
  }
  const Id x = squares.children[0];
  const Id sum = graph.reduce(graph.call(Builtin::multiply, {x, x}), Aggregator::sum, {});
  if (node.aggregator() == Aggregator::sum) return sum;
  return graph.call(Builtin::divide,
                    {sum, graph.number(static_cast<double>(squares.type->size()))});
}

}  // namespace

void use_cheaper_functions(Graph& graph, Ids& roots) {
  Rewriter rewriter(graph, roots);
  rewriter.run_where_rounding_is_free([&](Id id) {
    const Node& node = graph[id];
    const bool floats = node.type->cell() == CellType::float32;
    if (floats && node.is_call(Builtin::tanh)) return tanh_through_exp(graph, node.children[0]);
    if (floats && node.is_call(Builtin::sigmoid) && node.type->size() >= min_cells_for_sigmoid) {
      return sigmoid_through_exp(graph, node.children[0]);
    }
    if (floats && node.is_call(Builtin::erf) && node.type->size() >= min_cells_for_rational_erf) {
      return erf_as_rational(graph, node.children[0]);
    }
    return squares_as_dot_product(graph, rewriter, node).value_or(id);
  });
}

}  // namespace onnx2expr::expr

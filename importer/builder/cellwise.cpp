#include "importer/builder/builder.h"

#include <algorithm>

#include "expr/syntax/forms.h"
#include "importer/builder/numerals.h"
#include "importer/builder/placement.h"
#include "importer/data/number_formats.h"

namespace onnx2expr::importer {
namespace {

using expr::CellType;

Value fold(const Value& x, const Value& y, DType dtype, const BinaryFormula& formula) {
  // Repeated cells are computed once, so that a splat stays one cell.
  Layout left = x.layout();
  Layout right = y.layout();
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!x.varies(axis) && !y.varies(axis)) left.axes[axis] = right.axes[axis] = Axis();
  }
  Array result = x.builder().allocate(dtype, left.shape());
  result.name = (x.distinct_size() >= y.distinct_size() ? x : y).array()->name;
  std::int64_t next = 0;
  for_each_cell<2>({&left, &right}, [&](const auto& at) {
    result.set(next++, formula(x.array()->at(at[0]), y.array()->at(at[1])));
  });
  return broadcast_to(Value(x.builder(), std::move(result)), x.shape());
}

/// `y` is null for a formula of one operand.
Value emit(const Value& x, const Value* y, DType dtype, const BinaryFormula& formula) {
  expr::Graph& graph = x.graph();
  Values operands;
  const auto argument = [&](const Value& operand) -> Scalar {
    if (const std::optional<Scalar> number = operand.splat()) return *number;
    operands.push_back(operand);
    return {graph, graph.argument(static_cast<int>(operands.size()) - 1)};
  };
  const Scalar a = argument(x);
  const Scalar body = formula(a, y == nullptr ? Scalar(0) : argument(*y));
  if (body.is_number()) return x.builder().filled(x.shape(), body, dtype);
  const expr::Id body_id = body.id_in(graph);
  if (graph[body_id].op == expr::Op::argument && operands.size() == 1 &&
      operands[0].dtype() == dtype) {
    return operands[0];
  }

  const expr::Names names = name_varying_axes(operands);
  // The backend may round a scalar operand to the tensor's cell type before the lambda sees it.
  const bool needs_double =
      cell_type(dtype) == CellType::float64 ||
      std::ranges::any_of(operands, [](const Value& operand) {
        return operand.distinct_size() == 1 && cell_type(operand.dtype()) == CellType::float64;
      });
  expr::Ids nodes;
  for (const Value& operand : operands) {
    // A scalar has no cell type, so only this keeps integer arithmetic out of float weights.
    const bool becomes_integer = is_integer(dtype) && operand.distinct_size() == 1;
    nodes.push_back(place(becomes_integer ? exact(operand) : operand, names));
  }
  if (needs_double &&
      expr::Type::join(graph.type(nodes.front()), graph.type(nodes.back())).cell() !=
          CellType::float64) {
    for (expr::Id& node : nodes) node = expr::cast_cells(graph, node, CellType::float64);
  }
  const expr::Id result = expr::apply(graph, body_id, nodes);
  return loosely_rounded(
      {x.builder(), dtype, expr::cast_cells(graph, result, cell_type(dtype)), x.shape(), names});
}

}  // namespace

Value join(const Value& x, const Value& y, DType dtype, const BinaryFormula& formula) {
  const Shape shape = broadcast(x.shape(), y.shape());
  if (cell_count(shape) == 0) return x.builder().filled(shape, 0, dtype);
  const Value left = broadcast_to(hashed(x), shape);
  const Value right = broadcast_to(hashed(y), shape);
  // A hash is not the integer that a string array would store.
  const DType storage = dtype == DType::string ? DType::float64 : dtype;
  const bool folds = left.is_constant() && right.is_constant();
  return (folds ? fold(left, right, storage, formula) : emit(left, &right, storage, formula))
      .with_dtype(dtype);
}

Value map(const Value& x, DType dtype, const UnaryFormula& formula) {
  const auto of_first = [&](const Scalar& a, const Scalar& /*unused*/) { return formula(a); };
  if (!x.is_constant() && x.dtype() != DType::string && dtype != DType::string)
    return emit(x, nullptr, dtype, of_first).with_dtype(dtype);
  return join(x, x.builder().scalar(0, DType::boolean), dtype, of_first);
}

Value map(const Value& x, Builtin builtin) {
  return map(x, [&](const Scalar& a) { return call(builtin, a); });
}

Value exact(const Value& x) {
  if (x.is_constant() || !is_float(x.dtype())) return x;
  return x.with_node(x.graph().exact(x.node()));
}

Value loosely_rounded(const Value& x) {
  if (x.is_constant()) return x;
  expr::Graph& graph = x.graph();
  if (x.dtype() == DType::float16 || x.dtype() == DType::bfloat16) {
    const Scalar cell(graph, graph.argument(0));
    const FloatFormat& format = info(x.dtype()).format;
    const expr::Id nearest = graph.map(x.node(), round_to_format(cell, format).id_in(graph));
    const expr::Id limited = graph.map(nearest, overflow_to_infinity(cell, format).id_in(graph));
    return x.with_node(graph.either(x.node(), limited));
  }
  if (x.dtype() != DType::float32 || !graph.type(x.node()).is_scalar()) return x;
  return x.with_node(graph.either(x.node(), expr::round_to_float(graph, x.node())));
}

Value hashed(const Value& x) {
  if (!x.vocabulary()) return x;
  if (has_numerals(x)) throw cannot_read_numerals();
  std::vector<double> hashes;
  for (const std::string& text : *x.vocabulary()) hashes.push_back(expr::hash_of(text));
  const Value positions = x.with_vocabulary(nullptr).with_dtype(DType::int64);
  return take(x.builder().vector(hashes, DType::float64), 0, positions).with_dtype(DType::string);
}

}  // namespace onnx2expr::importer

#include "expr/cost/steps.h"

#include <algorithm>
#include <array>

namespace onnx2expr::expr {
namespace {

// Nanoseconds, on the machine of docs/performance.md.
constexpr double instruction = 16;
constexpr double scalar_instruction = 7;
constexpr double type_change = 4;
constexpr double vector_cell = 0.11;
constexpr double copied_cell = 0.35;
constexpr double strided_cell = 0.7;
constexpr double called_cell = 1.4;
constexpr double lambda_cell = 2.3;
constexpr double blas_call = 30;
constexpr double blas_product = 0.05;
constexpr double streamed_product = 0.075;
constexpr double interpreted_cell = 35;

double cells(const Type& type) { return static_cast<double>(type.size()); }

/// What a built-in costs beyond the call.
double work_of(Builtin builtin) {
  switch (builtin) {
    case Builtin::exp:
    case Builtin::log:
    case Builtin::elu:
    case Builtin::modulo: return 4;
    case Builtin::sigmoid: return 6.8;
    case Builtin::max:
    case Builtin::min:
    case Builtin::relu:
    case Builtin::sqrt:
    case Builtin::divide: return 1;
    case Builtin::floor:
    case Builtin::ceil:
    case Builtin::fabs:
    case Builtin::is_nan: return 0.3;
    default: return info(builtin).notation == Notation::call ? 12 : 0.3;
  }
}

double work_of_body(const Graph& graph, Id id) {
  const Node& node = graph[id];
  double total = node.op == Op::call ? work_of(node.builtin()) : node.op == Op::branch ? 2 : 0;
  for (const Id child : node.children) total += work_of_body(graph, child);
  return total;
}

Names long_dimensions(const Type& type) {
  Names names = type.names();
  std::erase_if(names, [&](const std::string& name) { return type.find(name)->size == 1; });
  return names;
}

bool is_prefix_or_suffix(const Names& part, const Names& whole) {
  return part.size() <= whole.size() && (std::equal(part.begin(), part.end(), whole.begin()) ||
                                         std::equal(part.rbegin(), part.rend(), whole.rbegin()));
}

Step cellwise(const Graph& graph, const Node& node) {
  const Node& body = node.op == Op::call ? node : graph[node.body()];
  const double size = cells(*node.type);
  const auto is_simple = [&](Id id) {
    return graph[id].op == Op::argument || (body.is_call(Builtin::divide) && id == body.left() &&
                                            graph[id].op == Op::number && graph[id].number() == 1);
  };
  const bool on_arguments = body.op == Op::call && std::ranges::all_of(body.children, is_simple);
  if (node.op != Op::call && !on_arguments) {
    return {Kernel::lambda_per_cell,
            instruction + (size * (lambda_cell + work_of_body(graph, node.body())))};
  }
  const Builtin builtin = body.builtin();
  if (node.type->is_scalar()) return {Kernel::scalar, scalar_instruction + work_of(builtin)};
  if (builtin < Builtin::add || builtin > Builtin::divide) {
    return {Kernel::builtin_per_cell, instruction + (size * (called_cell + work_of(builtin)))};
  }
  const Type& left = graph.type(node.left());
  const Type& right = graph.type(node.right());
  if (builtin == Builtin::multiply && right.size() == 1 && graph[node.right()].op == Op::generate) {
    return {Kernel::free_view, type_change};
  }
  const Names own = long_dimensions(*node.type);
  const bool lines_up = std::max(left.size(), right.size()) == node.type->size() &&
                        is_prefix_or_suffix(long_dimensions(left), own) &&
                        is_prefix_or_suffix(long_dimensions(right), own);
  return {Kernel::vector_arithmetic,
          instruction + (size * (lines_up ? vector_cell : strided_cell))};
}

/// The kernel for `reduce(left * right, sum, ...)`, if the backend has one.
std::optional<Kernel> product_kernel(const Type& left, const Type& right, const Type& result) {
  if (left.cell() != right.cell() || left.is_scalar() || right.is_scalar()) return std::nullopt;
  if (result.is_scalar()) return left == right ? std::optional(Kernel::dot_product) : std::nullopt;
  const Names summed = Type::join(left, right).without(result.names()).names();
  if (summed.size() != 1 || left.find(summed[0]) == nullptr || right.find(summed[0]) == nullptr)
    return std::nullopt;
  const Names a = left.names();
  const Names b = right.names();
  if (a.size() + b.size() == 3) return Kernel::matrix_vector;
  const auto batch = std::ssize(a) - 2;
  if (a.size() == b.size() && result.dimensions().size() == a.size() &&
      std::equal(a.begin(), a.begin() + batch, b.begin())) {
    return Kernel::matrix_matrix;
  }
  const bool is_vector = a.size() == 1 || b.size() == 1;
  return is_vector && a.back() == b.back() ? std::optional(Kernel::dot_product) : std::nullopt;
}

Step reduce(const Graph& graph, const Node& node) {
  const Node& operand = graph[node.operand()];
  const double size = cells(*operand.type);
  if (node.aggregator() == Aggregator::sum && operand.is_call(Builtin::multiply)) {
    const auto kernel =
        product_kernel(graph.type(operand.left()), graph.type(operand.right()), *node.type);
    const double width = operand.type->cell() == CellType::float64 ? 2 : 1;
    const double calls = kernel == Kernel::dot_product ? cells(*node.type) / 4 : 1;
    if (kernel)
      return {
          *kernel,
          instruction + (calls * blas_call) +
              (size * width * (kernel == Kernel::matrix_matrix ? blas_product : streamed_product)),
          true};
  }
  if (operand.type->size() == node.type->size() && !node.type->is_scalar())
    return {Kernel::free_view, type_change};
  const Names kept = long_dimensions(*node.type);
  const Names all = long_dimensions(*operand.type);
  const bool is_outermost = !kept.empty() && std::equal(kept.rbegin(), kept.rend(), all.rbegin());
  return {Kernel::reduce, instruction + (size * (is_outermost ? vector_cell : copied_cell))};
}

bool reads_a_name(const Graph& graph, Id id) {
  const Node& node = graph[id];
  return node.op == Op::reference || node.op == Op::constant || node.op == Op::peek ||
         std::ranges::any_of(node.operands(), [&](Id child) { return reads_a_name(graph, child); });
}

double index_at(const Graph& graph, Id id, const Type& space, std::int64_t cell) {
  const Node& node = graph[id];
  const auto at = [&](Id child) { return index_at(graph, child, space, cell); };
  switch (node.op) {
    case Op::number: return node.number();
    case Op::variable: {
      const Dimension* dimension = space.find(node.names[0]);
      const std::int64_t index =
          dimension == nullptr ? 0 : cell / space.stride(dimension->name) % dimension->size;
      return static_cast<double>(index);
    }
    case Op::branch: return at(at(node.condition()) != 0 ? node.if_true() : node.if_false());
    case Op::call: return info(node.builtin()).apply(at(node.left()), at(node.right()));
    default: return 0;
  }
}

/// Judged by the cells at which each dimension takes its first step, and by the last one.
bool is_contiguous(const Graph& graph, const Type& space, const Node& peek) {
  const auto offset = [&](std::int64_t cell) {
    double total = 0;
    for (std::size_t i = 0; i < peek.names.size(); ++i) {
      total += index_at(graph, peek.indices()[i], space, cell) *
               static_cast<double>(graph.type(peek.operand()).stride(peek.names[i]));
    }
    return total;
  };
  const auto is_in_place = [&](std::int64_t cell) {
    return offset(cell) - offset(0) == static_cast<double>(cell);
  };
  return is_in_place(space.size() - 1) &&
         std::ranges::all_of(long_dimensions(space), [&](const std::string& name) {
           return is_in_place(space.stride(name));
         });
}

Step generate(const Graph& graph, const Node& node) {
  const Node& body = graph[node.body()];
  const auto is_computed = [&](Id id) { return reads_a_name(graph, id); };
  if (!is_computed(node.body())) return {Kernel::precomputed, 0, true};
  if (body.op != Op::peek || !graph.type(body.operand()).is_dense() ||
      std::ranges::any_of(body.indices(), is_computed)) {
    return {Kernel::interpreted_generator, instruction + (cells(*node.type) * interpreted_cell),
            true};
  }
  if (is_contiguous(graph, *node.type, body)) return {Kernel::free_view, type_change, true};
  return {Kernel::table_copy, instruction + (cells(*node.type) * copied_cell), true};
}

Step rename(const Graph& graph, const Node& node) {
  Names order = long_dimensions(graph.type(node.operand()));
  for (std::string& name : order) name = node.new_name(name);
  if (std::ranges::is_sorted(order)) return {Kernel::free_view, type_change};
  return {Kernel::table_copy, instruction + (cells(*node.type) * copied_cell)};
}

}  // namespace

std::string_view to_string(Kernel kernel) {
  constexpr std::array<std::string_view, 19> names = {"none",
                                                      "precomputed",
                                                      "free view",
                                                      "table copy",
                                                      "interpreted generator",
                                                      "peek",
                                                      "literal",
                                                      "concat",
                                                      "vector arithmetic",
                                                      "built-in per cell",
                                                      "lambda per cell",
                                                      "scalar",
                                                      "reduce",
                                                      "dot product",
                                                      "matrix-vector product",
                                                      "matrix product",
                                                      "compiled scalars",
                                                      "fast forest",
                                                      "forest"};
  return names.at(static_cast<std::size_t>(kernel));
}

Step step_of(const Graph& graph, Id id) {
  const Node& node = graph[id];
  const double size = cells(*node.type);
  switch (node.op) {
    case Op::call:
    case Op::map:
    case Op::join: return cellwise(graph, node);
    case Op::reduce: return reduce(graph, node);
    case Op::generate: return generate(graph, node);
    case Op::rename: return rename(graph, node);
    case Op::concat: return {Kernel::concat, (2 * instruction) + (size * vector_cell)};
    case Op::cell_cast: return {Kernel::vector_arithmetic, instruction + (size * 2 * vector_cell)};
    case Op::peek:
      return {Kernel::peek, node.type->is_scalar() ? scalar_instruction
                                                   : (5 * instruction) + (size * strided_cell)};
    case Op::branch:
    case Op::member:
    case Op::sum: return {Kernel::scalar, scalar_instruction};
    case Op::literal:
      if (std::ranges::all_of(node.children, [&](Id cell) { return graph[cell].op == Op::number; }))
        return {Kernel::precomputed};
      return {Kernel::literal, instruction + (size * scalar_instruction)};
    default: return {};
  }
}

}  // namespace onnx2expr::expr

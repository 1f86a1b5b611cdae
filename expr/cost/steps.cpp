#include "expr/cost/steps.h"

#include <algorithm>
#include <array>

#include <cmath>
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

// Nanoseconds; see docs/performance.md.
constexpr double instruction = 16;
constexpr double scalar_instruction = 9;
constexpr double type_change = 12;
constexpr double named_view = 24;
constexpr double allocation = 60;
constexpr double scaled_cell = 0.09;
constexpr double vector_cell = 0.15;
constexpr double inner_reduced_cell = 0.31;
constexpr double copied_cell = 0.47;
constexpr double strided_cell = 0.3;
constexpr double called_cell = 1.45;
constexpr double lambda_cell = 1.6;
constexpr double blas_call = 65;
constexpr double short_blas_call = 15;
constexpr double blas_product = 0.02;
constexpr double vector_product = 0.065;
constexpr double byte_dot_product = 7.5;
constexpr double byte_product = 0.017;
constexpr double row_peek = 320;
constexpr double peeked_cell = 0.4;
constexpr double interpreted_cell = 35;
constexpr double forest_node = 0.2;  // Before an engine is chosen.

// Smaller results need no allocation.
constexpr double max_stashed_cells = 256;

double cells(const Type& type) { return static_cast<double>(type.size()); }
double width(const Type& type) { return type.cell() == CellType::float64 ? 2 : 1; }

/// An instruction that makes a new tensor.
double making(const Type& type) {
  return instruction + (cells(type) * width(type) > max_stashed_cells ? allocation : 0);
}

/// What a built-in costs beyond the call.
double work_of(Builtin builtin) {
  switch (builtin) {
    case Builtin::exp:
    case Builtin::log:
    case Builtin::elu:
    case Builtin::modulo: return 4.3;
    case Builtin::sigmoid: return 5.8;
    case Builtin::max:
    case Builtin::min: return 2.5;
    case Builtin::divide: return 0.7;
    case Builtin::relu:
    case Builtin::sqrt:
    case Builtin::floor:
    case Builtin::ceil:
    case Builtin::fabs:
    case Builtin::is_nan: return 0.3;
    default: return info(builtin).notation == Notation::call ? 17 : 0.15;
  }
}

double work_of_body(const Graph& graph, Id id) {
  const Node& node = graph[id];
  double total = node.op == Op::call ? work_of(node.builtin()) : node.op == Op::branch ? 1.5 : 0;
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
  const bool cubes = node.op == Op::map && body.is_call(Builtin::multiply) &&
                     is_simple(body.right()) && graph[body.left()].is_call(Builtin::multiply) &&
                     std::ranges::count(graph[body.left()].children, body.right()) == 2;
  if (node.op != Op::call && !on_arguments && !cubes) {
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
  const bool expands = left.size() * right.size() == node.type->size();
  const bool has_one_tensor = node.operands().size() == 1 || left.is_scalar() || right.is_scalar();
  const double cell = has_one_tensor && builtin != Builtin::divide ? scaled_cell
                      : lines_up || expands                        ? vector_cell
                                                                   : strided_cell;
  return {Kernel::vector_arithmetic, instruction + (size * cell * width(*node.type))};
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
  if (left.cell() == CellType::int8 && a.size() == 3 && a.back() == b.back())
    return Kernel::dot_product;
  if (a.size() + b.size() == 3) return Kernel::matrix_vector;
  const auto batch = std::ssize(a) - 2;
  if (batch >= 0 && a.size() == b.size() && result.dimensions().size() == a.size() &&
      std::equal(a.begin(), a.begin() + batch, b.begin())) {
    return Kernel::matrix_matrix;
  }
  const bool is_vector = a.size() == 1 || b.size() == 1;
  return is_vector && a.back() == b.back() ? std::optional(Kernel::dot_product) : std::nullopt;
}

double time_of_product(Kernel kernel, const Type& left, const Type& right, const Type& result) {
  const double products = cells(Type::join(left, right)) * width(left);
  if (kernel == Kernel::dot_product && left.cell() == CellType::int8)
    return making(result) + (cells(result) * byte_dot_product) + (products * byte_product);
  if (kernel == Kernel::dot_product)
    return making(result) + (cells(result) * short_blas_call) + (products * vector_cell);
  if (kernel == Kernel::matrix_vector)
    return making(result) + blas_call + (products * vector_product);
  double batches = 1;
  for (const Dimension& batch : std::span(left.dimensions()).first(left.dimensions().size() - 2))
    batches *= static_cast<double>(batch.size);
  const double time = making(result) + (batches * blas_call) + (products * blas_product) +
                      (cells(result) * vector_cell);
  // BLAS is slower if it sums along the rows of both.
  const bool by_rows = left.dimensions().back() == right.dimensions().back();
  return by_rows ? (1.35 * time) + cells(result) : time;
}

Step reduce(const Graph& graph, const Node& node) {
  const Node& operand = graph[node.operand()];
  if (node.aggregator() == Aggregator::sum && operand.is_call(Builtin::multiply)) {
    const Type& left = graph.type(operand.left());
    const Type& right = graph.type(operand.right());
    if (const auto kernel = product_kernel(left, right, *node.type))
      return {*kernel, time_of_product(*kernel, left, right, *node.type), true};
  }
  if (operand.type->size() == node.type->size() && !node.type->is_scalar())
    return {Kernel::free_view, type_change};
  const Names kept = long_dimensions(*node.type);
  const Names all = long_dimensions(*operand.type);
  const double cell = kept.empty()                ? copied_cell
                      : kept.back() == all.back() ? vector_cell
                                                  : inner_reduced_cell;
  return {Kernel::reduce, making(*node.type) + (cells(*operand.type) * cell)};
}

bool reads_a_name(const Graph& graph, Id id) {
  const Node& node = graph[id];
  return node.op == Op::reference || node.op == Op::constant || node.op == Op::peek ||
         std::ranges::any_of(node.operands(), [&](Id child) { return reads_a_name(graph, child); });
}

/// Judged by the cells at which each dimension takes its first step, and by the last one.
bool is_contiguous(const Graph& graph, const Node& generator) {
  const Type& space = *generator.type;
  const std::int64_t start = offset_read(graph, generator, 0);
  const auto is_in_place = [&](std::int64_t cell) {
    return offset_read(graph, generator, cell) - start == cell;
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
  if (is_contiguous(graph, node)) return {Kernel::free_view, named_view, true};
  return {Kernel::table_copy, making(*node.type) + (cells(*node.type) * copied_cell), true};
}

double rows(const Type& type) { return std::pow(typical_rows, type.mapped_names().size()); }

Step on_mapped(const Graph& graph, const Node& node) {
  constexpr double new_index = 100;
  constexpr double new_label = 25;
  const Node& operand = graph[node.operand()];
  const Type& type = *node.type;
  if (node.op == Op::rename || node.is_reduce(Aggregator::count))
    return {Kernel::free_view, type_change};
  if (node.op == Op::branch) return {Kernel::scalar, scalar_instruction};
  if (node.is_reduce(Aggregator::sum) && operand.is_call(Builtin::multiply)) {
    const double products = rows(*operand.type) * cells(*operand.type);
    return {Kernel::mapped,
            new_index + (rows(*operand.type) * new_label) +
                (rows(type) * cells(type) * short_blas_call / 2) + (products * vector_product),
            true};
  }
  const Type& visited = node.op == Op::reduce ? *operand.type : type;
  const bool has_lambda = node.op == Op::map || node.op == Op::join;
  const double cell = has_lambda            ? lambda_cell + work_of_body(graph, node.body())
                      : node.op == Op::call ? work_of(node.builtin())
                                            : copied_cell;
  const bool keeps_labels = node.op != Op::reduce && node.operands().size() == 1;
  return {Kernel::mapped, (keeps_labels ? instruction : new_index + (rows(visited) * new_label)) +
                              (rows(visited) * cells(visited) * cell)};
}

Step rename(const Graph& graph, const Node& node) {
  Names order = long_dimensions(graph.type(node.operand()));
  for (std::string& name : order) name = node.new_name(name);
  if (std::ranges::is_sorted(order)) return {Kernel::free_view, type_change};
  return {Kernel::table_copy, making(*node.type) + (cells(*node.type) * copied_cell)};
}

}  // namespace

std::string_view to_string(Kernel kernel) {
  constexpr std::array<std::string_view, 20> names = {"none",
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
                                                      "forest",
                                                      "mapped tensors"};
  return names.at(static_cast<std::size_t>(kernel));
}

double time_of_finite_check(const Type& type) {
  return (4 * instruction) + (cells(type) * copied_cell);
}

Step step_of(const Graph& graph, Id id) {
  const Node& node = graph[id];
  const double size = cells(*node.type);
  const auto has_labels = [&](Id operand) { return !graph.type(operand).is_dense(); };
  if (node.op != Op::peek && node.op < Op::forest &&
      std::ranges::any_of(node.operands(), has_labels))
    return on_mapped(graph, node);
  switch (node.op) {
    case Op::call:
    case Op::map:
    case Op::join: return cellwise(graph, node);
    case Op::reduce: return reduce(graph, node);
    case Op::generate: return generate(graph, node);
    case Op::rename: return rename(graph, node);
    case Op::concat:
      return {Kernel::concat, making(*node.type) + (size * width(*node.type) * vector_cell)};
    case Op::cell_cast: return {Kernel::vector_arithmetic, instruction + (size * 2 * vector_cell)};
    case Op::peek:
      return {Kernel::peek,
              node.type->is_scalar() ? scalar_instruction : row_peek + (size * peeked_cell)};
    case Op::forest: {
      const Forest& trees = node.forest();
      return {Kernel::forest,
              trees.engine
                  ? trees.nanoseconds
                  : instruction + (static_cast<double>(trees.splits.size()) * forest_node)};
    }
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

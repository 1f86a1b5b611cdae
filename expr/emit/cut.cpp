#include "expr/emit/cut.h"

#include <algorithm>

#include <fmt/format.h>

#include "expr/base/error.h"
#include "expr/cost/steps.h"
#include "expr/syntax/limits.h"

namespace onnx2expr::expr {
namespace {

/// `label` is that of the node at which the limit is passed.
Error too_deep(const std::string& reason, const std::string& label) {
  return {Fault::unsupported, "", {{.message = reason, .node = label, .cause = Cause::depth}}};
}

// From this many multiplications on, a layer hides the cost of having a function to itself.
constexpr std::int64_t min_products_in_layer = 1024;
// Compiling saves about half the cost of calling a function on each scalar operation.
constexpr std::size_t min_compiled_operations = 8;

class Cutter {
 public:
  Cutter(const Graph& graph, const Ids& roots, bool is_divided)
      : graph_(graph),
        roots_(roots),
        nodes_(reachable(graph, roots)),
        uses_(count_uses(graph, nodes_, roots)),
        uses_as_index_(graph.size()),
        is_function_(graph.size()),
        division_(graph, is_divided ? roots : Ids()),

        extents_(graph.size()) {
    for (const Id root : roots) is_function_[root] = true;
    for (const Id id : nodes_) {
      if (graph[id].op != Op::peek || graph[id].open) continue;
      for (const Id index : graph[id].indices()) ++uses_as_index_[index];
    }
  }

  Cuts run() && {
    for (const Id id : nodes_) cut_for_meaning(id);
    for (const Id id : nodes_) cut_around_scalars(id);
    for (const Id id : nodes_) cut_for_size(id);
    const int levels = checked_depth();
    return {roots_, std::move(nodes_), std::move(is_function_), std::move(division_), levels};
  }

 private:
  /// How far a node's own text reaches.
  struct Extent {
    int levels = 0;
    int braces = 0;
    bool has_contraction = false;
  };

  bool is_name(Id id) const {
    return graph_[id].op == Op::reference || graph_[id].op == Op::constant;
  }

  /// Whether writing the node again costs less than calling a function.
  bool is_free(Id id) const {
    const Node& node = graph_[id];
    if (node.op == Op::number || node.op == Op::label || is_name(id)) return true;
    if (node.op == Op::generate) return graph_[node.body()].op == Op::number;
    if (node.op == Op::literal) return node.is_known && node.type->size() <= 2;
    return node.op == Op::rename && graph_[node.operand()].op == Op::constant;
  }

  /// One cell of a list of ids, which only says where to peek. It is as quickly read again.
  bool is_listed_index(Id id) const {
    const Node& node = graph_[id];
    return node.op == Op::peek && uses_as_index_[id] == uses_[id] &&
           std::ranges::all_of(node.indices(),
                               [&](Id index) { return graph_[index].op == Op::number; });
  }

  bool is_contraction(const Node& node) const {
    return node.is_reduce(Aggregator::sum) && graph_[node.operand()].is_call(Builtin::multiply) &&
           !is_function_[node.operand()];
  }

  void cut(Id id) {
    if (!graph_[id].open && !is_free(id)) is_function_[id] = true;
  }

  void cut_for_meaning(Id id) {
    const Node& node = graph_[id];
    if (node.op == Op::function || node.op == Op::forest) is_function_[id] = true;
    if (division_.is_passed(id) && !node.is_known) is_function_[id] = true;
    if (uses_[id] > 1 && !is_listed_index(id)) cut(id);
    if (node.op == Op::peek && !is_name(node.operand()) && !graph_[node.operand()].open) {
      is_function_[node.operand()] = true;
    }
    // The backend would run a maximum over a matrix product as one dot product after another.
    const bool is_extreme = node.is_reduce(Aggregator::max) || node.is_reduce(Aggregator::min);
    if (is_extreme && graph_.type(node.operand()).is_dense() &&
        step_of(graph_, node.operand()).kernel == Kernel::matrix_matrix)
      cut(node.operand());
    for (const Id child : node.operands()) {
      // A forest is recognised only over bare names, and a generator would compute the child again
      // for each cell.
      if (node.op == Op::forest && graph_[child].op != Op::reference) is_function_[child] = true;
      if (node.open || node.op == Op::generate) cut(child);
      // Vespa computes a function that needs no document once for each query.
      if (graph_[child].side() < Side::document && node.side() == Side::document) cut(child);
    }
  }

  bool is_scalar_arithmetic(Id id) const {
    return graph_[id].op == Op::call && graph_.type(id).is_scalar() && !graph_[id].open;
  }

  /// The backend compiles a function only if all of it is scalar.
  void cut_around_scalars(Id id) {
    if (!is_scalar_arithmetic(id)) return;
    Ids region = {id};
    Ids inputs;
    for (std::size_t i = 0; i < region.size(); ++i) {
      for (const Id child : graph_[region[i]].children) {
        if (is_function_[child] || is_free(child)) continue;
        (is_scalar_arithmetic(child) ? region : inputs).push_back(child);
      }
    }
    if (region.size() < min_compiled_operations + (2 * inputs.size())) return;
    cut(id);
    for (const Id input : inputs) cut(input);
  }

  Extent extent_in_parent(Id id) const { return is_function_[id] ? Extent() : extents_[id]; }

  void cut_for_size(Id id) {
    const Node& node = graph_[id];
    // A cut between a product and its sum would hide the matrix product from the backend.
    const bool contraction = is_contraction(node);
    const Node& parent = contraction ? graph_[node.operand()] : node;
    const int own_levels = contraction ? 2 : 1;
    const int own_braces = node.op == Op::peek ? 1 : 0;
    const bool is_layer = contraction && parent.type->size() >= min_products_in_layer;
    Extent extent{.braces = own_braces, .has_contraction = contraction};
    for (const Id child : parent.operands()) {
      Extent inner = extent_in_parent(child);
      if (inner.levels + own_levels > limits::levels_per_function ||
          inner.braces + own_braces > limits::braces_per_function ||
          (is_layer && inner.has_contraction)) {
        cut(child);
        inner = extent_in_parent(child);
      }
      extent.levels = std::max(extent.levels, inner.levels + own_levels);
      extent.braces = std::max(extent.braces, inner.braces + own_braces);
      extent.has_contraction |= inner.has_contraction;
    }
    // Index arithmetic is not what slows deployment down.
    if (node.open) extent.levels = 0;
    extents_[id] = extent;
  }

  int checked_depth() const {
    std::vector<int> functions(graph_.size());
    std::vector<int> levels(graph_.size());
    for (const Id id : nodes_) {
      for (const Id child : graph_[id].operands()) {
        functions[id] = std::max(functions[id], functions[child]);
        levels[id] = std::max(levels[id], levels[child] + (graph_[id].open ? 0 : 1));
      }
      functions[id] += (is_function_[id] ? 1 : 0) + (division_.is_passed(id) ? 1 : 0);
      if (functions[id] > limits::chained_functions) {
        throw too_deep(fmt::format("the model is too deep: it passes the limit of {} chained "
                                   "functions (Vespa follows at most 256 dependent features)",
                                   limits::chained_functions),
                       graph_.label(id));
      }
      if (levels[id] > limits::levels_per_path) {
        throw too_deep(fmt::format("the model is too deep: it passes the limit of {} nested "
                                   "operations, beyond which Vespa's stack overflows",
                                   limits::levels_per_path),
                       graph_.label(id));
      }
    }
    return levels.empty() ? 0 : std::ranges::max(levels);
  }

  const Graph& graph_;
  const Ids& roots_;
  Ids nodes_;
  std::vector<std::uint32_t> uses_;
  std::vector<std::uint32_t> uses_as_index_;
  std::vector<bool> is_function_;
  Division division_;
  std::vector<Extent> extents_;
};

}  // namespace

Cuts cut(const Graph& graph, const Ids& roots) { return Cutter(graph, roots, false).run(); }

Cuts cut_for_profile(Graph& graph, const Ids& roots) {
  // The model's own functions read a tensor whole, and not through the root that passes its cells.
  const std::vector<std::uint32_t> uses = count_uses(graph, reachable(graph, roots), {});
  const Division division(graph, roots);
  const ScopedLabel outer_label(graph, "");
  Ids apart = roots;
  for (Id& root : apart) {
    graph.adopt_label(root);
    if (division.is_passed(root) && !graph.type(root).is_scalar() && uses[root] > 0)
      root = graph.function(root);
  }
  return Cutter(graph, apart, true).run();
}

}  // namespace onnx2expr::expr

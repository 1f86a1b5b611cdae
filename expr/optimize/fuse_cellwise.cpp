#include <algorithm>
#include <unordered_map>

#include "expr/cost/steps.h"
#include "expr/optimize/passes.h"
#include "expr/optimize/rewrite.h"

namespace onnx2expr::expr {
namespace {

// A longer lambda is hard to read.
constexpr int max_operations = 16;

class Fuser {
 public:
  Fuser(Graph& graph, const Rewriter& rewriter) : graph_(graph), rewriter_(rewriter) {}

  Id fuse(Id id) {
    const std::optional<Formula> formula = formula_of(id);
    if (!formula) return id;
    const auto is_source = [&](Id node) { return node == formula->source; };
    const auto is_simple = [&](Id operand) {
      return is_source(operand) || graph_[operand].op == Op::number;
    };
    Id best = id;
    if (!std::ranges::all_of(graph_[id].operands(), is_simple)) {
      const Id fused = graph_.map(formula->source, formula->body);
      if (cost_of(graph_, fused, is_source) < cost_of(graph_, id, is_source)) best = fused;
    }
    formulas_.emplace(best, *formula);
    return best;
  }

 private:
  /// A node as `map(source, f(a)(body))`.
  struct Formula {
    Id source;
    Id body;
  };

  std::optional<Formula> formula_of(Id id) {
    const Node& node = graph_[id];
    if ((node.op != Op::call && node.op != Op::map && node.op != Op::join) ||
        node.type->is_scalar())
      return std::nullopt;
    std::optional<Id> source;
    Ids arguments;
    for (const Id operand : node.operands()) {
      if (graph_[operand].op == Op::number) {
        arguments.push_back(operand);
        continue;
      }
      const auto inner = formulas_.find(operand);
      const bool extends = inner != formulas_.end() && !rewriter_.is_shared(operand);
      const Formula own = extends ? inner->second : Formula{operand, graph_.argument(0)};
      if (source.value_or(own.source) != own.source || graph_.type(own.source) != *node.type)
        return std::nullopt;
      source = own.source;
      arguments.push_back(own.body);
    }
    const Id body = node.op == Op::call ? graph_.call(node.builtin(), arguments)
                                        : substitute(node.children.back(), arguments);
    if (!source || operations(body) > max_operations) return std::nullopt;
    return Formula{*source, body};
  }

  Id substitute(Id body, const Ids& arguments) {
    const Node& node = graph_[body];
    if (node.op == Op::argument) return arguments.at(static_cast<std::size_t>(node.number()));
    Ids children;
    for (const Id child : node.children) children.push_back(substitute(child, arguments));
    return graph_.with_children(body, std::move(children));
  }

  int operations(Id body) const {
    int count = graph_[body].children.empty() ? 0 : 1;
    for (const Id child : graph_[body].children) count += operations(child);
    return count;
  }

  Graph& graph_;
  const Rewriter& rewriter_;
  std::unordered_map<Id, Formula> formulas_;
};

}  // namespace

void fuse_cellwise(Graph& graph, Ids& roots) {
  Rewriter rewriter(graph, roots);
  Fuser fuser(graph, rewriter);
  rewriter.run_where_rounding_is_free([&](Id id) { return fuser.fuse(id); });
}

}  // namespace onnx2expr::expr

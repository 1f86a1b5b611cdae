#include "expr/cost/estimate.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "expr/cost/forest_shape.h"
#include "expr/cost/steps.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/parsed_program.h"
#include "expr/syntax/precomputation.h"

namespace onnx2expr::expr {
namespace {

class Estimator {
 public:
  explicit Estimator(const Program& program)
      : program_(program), parsed_(program, true), graph_(parsed_.graph) {
    for (const Feature& feature : program.features)
      sides_[feature.name] = feature.dependencies.side();
  }

  Estimate run() && {
    for (std::size_t i = 0; i < parsed_.functions.size(); ++i)
      add(parsed_.functions[i], program_.functions[i]);
    std::set<std::string> needed(program_.match_features.begin(), program_.match_features.end());
    needed.insert(program_.score_function);
    for (const Output& output : program_.outputs) {
      if (program_.score_function.empty()) needed.insert(output.function);
    }
    std::set<std::string> read;
    const auto has_trees = [](const Function& each) {
      return each.is_in_container && each.is_forest;
    };
    const double slowdown =
        std::ranges::any_of(program_.functions, has_trees) ? 1 : container_slowdown;
    for (std::size_t i = result_.functions.size(); i-- > 0;) {
      FunctionCost& function = result_.functions[i];
      function.is_needed = needed.contains(function.name);
      if (!function.is_needed) continue;
      needed.insert(function.calls.begin(), function.calls.end());
      read.merge(references_[i]);
      if (program_.functions[i].is_in_container) {
        result_.nanoseconds_in_container += function.nanoseconds * slowdown;
        continue;
      }
      (function.side == Side::document ? result_.nanoseconds_per_document
                                       : result_.nanoseconds_per_query) += function.nanoseconds;
    }
    for (const Feature& feature : program_.features) {
      if (read.contains(feature.name))
        result_.nanoseconds_per_document += feature.nanoseconds_to_read;
    }
    // The container does the query's share again for each hit.
    result_.nanoseconds_per_document += result_.nanoseconds_in_container;
    return std::move(result_);
  }

 private:
  struct Known {
    Side side = Side::constant;
    int chain = 0;
    int levels = 0;
  };

  /// What one function's text holds.
  struct Contents {
    std::set<std::string> references;
    std::set<std::string> usual_references;  ///< Outside fallbacks.
    bool has_tensors = false;
    double operations = 0;
  };

  void add(const ParsedProgram::Function& parsed, const Function& function) {
    FunctionCost cost{parsed.name};
    Contents contents;
    const ForestShape forest =
        function.is_forest ? ForestShape::of(function.expression) : ForestShape();
    Known known{.levels =
                    function.is_forest ? survey(forest, contents) : survey(parsed.root, contents)};
    for (const std::string& name : contents.references) {
      const auto callee = known_.find(name);
      if (callee == known_.end()) {
        // Any other name is that of a constant.
        if (const auto feature = sides_.find(name); feature != sides_.end())
          known.side = std::max(known.side, feature->second);
        continue;
      }
      known.side = std::max(known.side, callee->second.side);
      if (contents.usual_references.contains(name)) cost.calls.push_back(name);
      known.chain = std::max(known.chain, callee->second.chain);
    }
    if (function.is_forest) {
      cost.kernels = {function.is_for_fast_forest ? Kernel::fast_forest : Kernel::forest};
      cost.nanoseconds = function.forest_nanoseconds;
    } else if (!contents.has_tensors) {
      cost.kernels = {Kernel::compiled};
      cost.nanoseconds = contents.operations * compiled_operation;
    } else {
      add_steps(parsed.root, cost);
    }
    const auto calls = std::max(static_cast<int>(function.relays.size()), 1);
    const std::int64_t passed_cells =
        function.relays.empty() || function.type.is_scalar() ? 0 : function.type.size();
    cost.nanoseconds += static_cast<double>(calls + (2 * passed_cells)) * function_call;
    cost.side = known.side;
    result_.chained_functions = std::max(result_.chained_functions, known.chain += calls);
    result_.levels = std::max(result_.levels, known.levels);
    known_[parsed.name] = known;
    result_.functions.push_back(std::move(cost));
    references_.push_back(std::move(contents.usual_references));
  }

  std::span<const Id> usual_operands_of(const Node& node) const {
    const bool is_guarded = program_.precomputation && node.op == Op::branch &&
                            graph_[node.condition()].op == Op::reference &&
                            graph_[node.condition()].names[0] == program_.precomputation->guard;
    return is_guarded ? node.operands().first(2) : usual_operands(graph_, node);
  }

  /// Returns the levels under the node, through the functions that it calls.
  int survey(Id id, Contents& contents, bool is_usual = true) const {
    const Node& node = graph_[id];
    contents.has_tensors |=
        !node.type->is_scalar() || node.operands().size() < node.children.size();

    contents.operations += 1;

    if (node.op == Op::reference) {
      contents.references.insert(node.names[0]);
      if (is_usual) contents.usual_references.insert(node.names[0]);
      const auto callee = known_.find(node.names[0]);
      return callee == known_.end() ? 0 : callee->second.levels;
    }
    int below = -1;
    for (const Id child : node.operands()) {
      const bool is_fallback =
          usual_operands_of(node).size() < node.operands().size() && child == node.if_false();
      below = std::max(below, survey(child, contents, is_usual && !is_fallback));
    }
    return below + (node.open && below >= 0 ? 0 : 1);
  }

  int survey(const ForestShape& forest, Contents& contents) const {
    int levels = forest.levels;
    for (const auto& [name, level] : forest.references) {
      contents.references.insert(name);
      if (const auto callee = known_.find(name); callee != known_.end())
        levels = std::max(levels, level + callee->second.levels);
    }
    contents.usual_references = contents.references;
    return levels;
  }

  void add_steps(Id id, FunctionCost& cost) const {
    const Step step = step_of(graph_, id);
    const Node& node = graph_[id];
    if (node.op != Op::generate) {
      for (const Id child : usual_operands_of(step.absorbs_operand ? graph_[node.operand()] : node))
        add_steps(child, cost);
    }
    cost.nanoseconds += step.nanoseconds;
    if (step.kernel > Kernel::precomputed) cost.kernels.push_back(step.kernel);
  }

  const Program& program_;
  ParsedProgram parsed_;
  const Graph& graph_;
  std::unordered_map<std::string, Side> sides_;
  std::unordered_map<std::string, Known> known_;
  std::vector<std::set<std::string>> references_;  ///< Of each function, outside fallbacks.
  Estimate result_;
};

}  // namespace

Estimate estimate(const Program& program) { return Estimator(program).run(); }

double Estimate::microseconds_for_one_of(double hits) const {
  const auto needed =
      static_cast<double>(std::ranges::count(functions, true, &FunctionCost::is_needed));
  const double once = nanoseconds_per_query + (needed * function_set_up);
  return nanoseconds_per_document > 0 ? (nanoseconds_per_document + (once / hits)) / 1000
                                      : microseconds_per_evaluation();
}

double Estimate::microseconds_per_evaluation() const {
  return (nanoseconds_per_document > 0 ? nanoseconds_per_document : nanoseconds_per_query) / 1000;
}

}  // namespace onnx2expr::expr
